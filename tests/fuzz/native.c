/* Targets for ELF files, and for what is sought in a runtime's. */
#include "base/compression.h"
#include "formats/elf/btf.h"
#include "formats/elf/unwind_table.h"
#include "formats/machine_code/functions.h"
#include "runtimes/coreclr/clr.h"
#include "runtimes/coreclr/entries/entry_points.h"
#include "runtimes/coreclr/event_pipe.h"
#include "runtimes/coreclr/tracepoints.h"
#include "runtimes/dotnet_host.h"
#include "runtimes/gc/gc_functions.h"
#include "runtimes/gc/gc_heap.h"
#include "runtimes/mono/mono_aot.h"
#include "runtimes/mono/mono_code.h"
#include "runtimes/mono/mono_functions.h"
#include "runtimes/native_aot/aot_functions.h"
#include "runtimes/native_aot/aot_methods.h"
#include "runtimes/native_aot/aot_symbol.h"
#include "runtimes/runtimes.h"
#include "tests/fuzz/fuzz.h"

#define ELF_TARGET(name)                                                                           \
    static void read_##name(const struct elf_image *file);                                         \
    TARGET(name, BY_SECTION)                                                                       \
    {                                                                                              \
        struct elf_image file;                                                                     \
        if (elf_image_open(bytes, &file))                                                          \
            read_##name(&file);                                                                    \
        elf_image_close(&file);                                                                    \
    }                                                                                              \
    static void read_##name(const struct elf_image *file)

ELF_TARGET(elf)
{
    SCOPED_BUFFER(unpacked);
    struct symbol_table table = {0};
    uint64_t place;
    fuzz_touch(file->build_id);
    fuzz_touch(dotnet_version(file));
    const struct module_kind *kind = runtimes_classify(file);
    if (kind && kind->runtime)
        fuzz_touch(kind->runtime->version(file));
    xz_add(&unpacked, elf_image_section(file, ".gnu_debugdata").bytes, 1 << 20);
    elf_image_add_functions(file, &table);
    symbol_table_sort(&table);
    for (size_t i = 0; i < table.symbols.count; i += fuzz_stride(table.symbols.count)) {
        uint64_t start = table.symbols.items[i].start;
        assert(symbol_table_find(&table, start));
        fuzz_touch(elf_image_from(file, start));
        if (elf_image_offset_of(file, start, &place))
            elf_image_mapping_address(file, place, 4096, &place);
    }
    symbol_table_free(&table);
}

ELF_TARGET(eh_frame)
{
    struct unwind_table table = {0};
    unwind_table_build(file, &table);
    /* The unwinder bisects the rows. */
    for (size_t i = 1; i < table.rows.count; i++)
        assert(table.rows.items[i - 1].address < table.rows.items[i].address);
    VECTOR_FREE(&table.rows);
}

ELF_TARGET(probes)
{
    struct tracepoints found;
    tracepoints_find(file, &found);
    struct code_file code;
    code_file_open(&code, file);
    event_pipe_find_writers(&code, &found);
    functions_find_only_user(file, &code.functions, found.functions[TRACEPOINT_EXCEPTION],
                             REFERENCE_CALL);
    aot_functions_find(&code);
    code_file_close(&code);
}

ELF_TARGET(gc_heap)
{
    struct gc_heaps heaps;
    struct symbol_table table = {0};
    struct code_file code;
    code_file_open(&code, file);
    gc_heaps_find(&code, &heaps);
    exception_counter_find(&code);
    gc_functions_find_weak_scan(&code);
    code_file_close(&code);
    gc_functions_add(file, &table);
    symbol_table_free(&table);
}

ELF_TARGET(entry_points)
{
    struct symbol_table table = {0};
    entry_points_add(file, file, &table);
    entry_points_add_jit(file, &table);
    symbol_table_free(&table);
}

/* The file stands for a process that has loaded it at address 0. */
static bool read_file(void *file, uint64_t address, void *to, size_t size)
{
    struct span bytes = span_slice(elf_image_from(file, address), 0, size);
    memcpy(to, bytes.data, bytes.size);
    return bytes.size == size;
}

ELF_TARGET(coreclr_file)
{
    struct clr clr = {.memory = {read_file, (void *)file}};
    clr_open(&clr, file, 0);
}

ELF_TARGET(mono_file)
{
    struct mono_runtime mono;
    struct symbol_table table = {0};
    fuzz_touch(mono_version(file));
    if (!mono_open(&mono, (struct remote_memory){read_file, (void *)file}, file, 0))
        mono_find_code(&mono, 0);
    mono_functions_add(file, &table);
    symbol_table_free(&table);
}

ELF_TARGET(mono_aot)
{
    static const struct metadata assembly = {.tables[TABLE_METHOD_DEF].count = 100};
    struct mono_aot aot;
    if (!mono_aot_is_image(file))
        return;
    mono_aot_read(file, &aot);
    fuzz_touch(aot.assembly_name);
    VECTOR_FOR_EACH (symbol, &aot.symbols.symbols)
        mono_aot_token(&aot, &assembly, symbol->start);
    mono_aot_free(&aot);
}

static void spell_methods(const struct aot_image *image, const struct aot_methods *methods)
{
    for (size_t i = 0; i < methods->sorted.count; i += fuzz_stride(methods->sorted.count)) {
        SCOPED_BUFFER(name);
        struct span assembly;
        const struct aot_method *method = aot_methods_find(methods, methods->sorted.items[i].start);
        if (method && aot_metadata_spell_method(image, &method->name, &name, &assembly))
            fuzz_respell(&name);
    }
}

ELF_TARGET(native_aot)
{
    SCOPED_BUFFER(name);
    struct aot_image image;
    struct aot_methods methods = {0};
    struct span assembly;
    if (!aot_image_open(&image, file) && aot_methods_read(&image, &methods))
        spell_methods(&image, &methods);
    aot_symbol_add_csharp(&image, span_from("Kiosk_Kiosk_Cpu__Spin"), &name, &assembly);
    VECTOR_FREE(&methods.sorted);
    aot_image_close(&image);
}

TARGET(btf, AS_STREAM)
{
    SCOPED_BUFFER(copy);
    if (btf_add_with_older_kinds(&copy, bytes))
        assert(copy.size == bytes.size);
    SCOPED_BUFFER(excerpt);
    SCOPED_BUFFER(again);
    struct intern names = {0};
    intern_add(&names, span_from("pid"));
    if (btf_add_structures(&excerpt, bytes, &names) && span_uint(buffer_span(&excerpt), 12, 4))
        assert(btf_add_structures(&again, buffer_span(&excerpt), &names) &&
               again.size == excerpt.size);
    intern_free(&names);
}
