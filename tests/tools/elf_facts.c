/*
 * elf_facts rows FILE    the unwind table: "ADDRESS KIND BASE OFFSET BP_SLOT RETURN_SLOT"
 * elf_facts derived FILE the same, from the code alone
 * elf_facts probes FILE  the runtime's tracepoint functions: "NAME ADDRESS"
 * elf_facts writers FILE  the same of EventPipe
 * elf_facts heaps FILE   the GC's heaps: "SETTINGS REQUEST BEGIN PUBLISH LACKS_HEAP SMALL LARGE"
 * elf_facts pointers FILE  the relative relocations: "PLACE TARGET"
 * elf_facts entries FILE [JIT_FILE]  the runtime's or the JIT's named entries: "ADDRESS NAME"
 */
#include "formats/elf/relocations.h"
#include "formats/machine_code/derived_rows.h"
#include "runtimes/coreclr/entries/entry_points.h"
#include "runtimes/coreclr/event_pipe.h"
#include "runtimes/gc/gc_heap.h"
#include "system/file.h"

#include <fcntl.h>
#include <stdio.h>

static void print_table(const struct elf_image *image,
                        bool (*build)(const struct elf_image *, struct unwind_table *))
{
    struct unwind_table table = {0};
    if (build(image, &table))
        VECTOR_FOR_EACH (row, &table.rows)
            printf("%u %d %d %d %d %d\n", row->address, row->kind, row->base, row->offset,
                   row->bp_slot, row->return_slot);
    VECTOR_FREE(&table.rows);
}

static void print_rows(const struct elf_image *image)
{
    print_table(image, unwind_table_build);
}

static bool derive_all(const struct elf_image *image, struct unwind_table *table)
{
    return unwind_table_derive(image, UINT32_MAX, table);
}

static void print_derived(const struct elf_image *image)
{
    print_table(image, derive_all);
}

static void print_functions(const struct tracepoints *found)
{
    for (int i = 0; i < TRACEPOINT_COUNT; i++)
        if (found->functions[i])
            printf("%s %lu\n", tracepoint_events[i].name, found->functions[i]);
}

static void print_probes(const struct elf_image *image)
{
    struct tracepoints found;
    tracepoints_find(image, &found);
    print_functions(&found);
}

static void print_writers(const struct elf_image *image)
{
    struct tracepoints found;
    struct code_file file;
    code_file_open(&file, image);
    event_pipe_find_writers(&file, &found);
    code_file_close(&file);
    print_functions(&found);
}

static void print_heaps(const struct elf_image *image)
{
    struct gc_heaps found;
    struct code_file file;
    code_file_open(&file, image);
    gc_heaps_find(&file, &found);
    code_file_close(&file);
    for (const struct gc_heap *heap = found.items; heap < found.items + found.count; heap++)
        printf("%lu %lu %lu %lu %d %lu %lu\n", heap->settings, heap->request, heap->begin,
               heap->publish, heap->request_lacks_heap, heap->allocated[0], heap->allocated[1]);
}

static void print_pointers(const struct elf_image *image)
{
    struct relocations relocations = relocations_of(image);
    for (struct elf_pointer pointer; relocations_next(&relocations, &pointer);)
        printf("%lu %lu\n", pointer.place, pointer.target);
}

static const char *jit_path;

static void print_entries(const struct elf_image *image)
{
    SCOPED_BUFFER(bytes);
    struct elf_image jit = {0};
    struct symbol_table table = {0};
    bool has_jit = jit_path && file_read_all(AT_FDCWD, jit_path, SIZE_MAX, &bytes) == 0 &&
                   elf_image_open(buffer_span(&bytes), &jit);
    if (elf_image_export(image, "getJit") ? entry_points_add_jit(image, &table)
                                          : entry_points_add(image, has_jit ? &jit : NULL, &table))
        VECTOR_FOR_EACH (symbol, &table.symbols)
            printf("%lu %s\n", symbol->start, table.names.data + symbol->name_offset);
    symbol_table_free(&table);
    elf_image_close(&jit);
}

static const struct {
    const char *name;
    void (*print)(const struct elf_image *image);
} facts[] = {
    {"rows", print_rows},       {"probes", print_probes},     {"writers", print_writers},
    {"heaps", print_heaps},     {"pointers", print_pointers}, {"derived", print_derived},
    {"entries", print_entries},
};

int main(int count, char **arguments)
{
    SCOPED_BUFFER(bytes);
    struct elf_image image;
    if (count < 3 || file_read_all(AT_FDCWD, arguments[2], SIZE_MAX, &bytes) != 0 ||
        !elf_image_open(buffer_span(&bytes), &image))
        return 1;
    jit_path = arguments[3];
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (strcmp(arguments[1], facts[i].name) == 0)
            facts[i].print(&image);
    elf_image_close(&image);
    return 0;
}
