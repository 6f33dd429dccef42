#include "runtimes/coreclr/entries/entry_points.h"

#include "runtimes/coreclr/entries/internal_calls.h"
#include "runtimes/coreclr/entries/jit_entry.h"
#include "runtimes/coreclr/entries/jit_helpers.h"

/* Such as "@(#)Version 8.0.3126.42015 @Commit: 1219a4...". */
static struct span build_of(const struct elf_image *file)
{
    static const char mark[] = "@(#)Version ";
    struct span data = elf_image_section(file, ".data").bytes;
    struct span bytes = span_contains(data, mark) ? data : file->bytes;
    struct cursor text = cursor_at(bytes, span_find(bytes, mark));
    return cursor_string(&text);
}

static void add_jit_entry(const struct code_file *jit, struct entry_names *names)
{
    entry_names_add(names, jit_entry_find(jit), (struct entry_name){.name = span_from("JIT")});
}

bool entry_points_add(const struct elf_image *runtime, const struct elf_image *jit,
                      struct symbol_table *symbols)
{
    struct code_file own, other = {0};
    struct entry_names names = {.failed = !code_file_open(&own, runtime)};
    qcalls_add(&own, &names);
    struct entry_name string_allocator = fcalls_add(&own, &names);
    if (jit_is_in(runtime)) {
        add_jit_entry(&own, &names);
        jit_helpers_add(&own, &own, string_allocator, &names);
    } else if (jit && span_equals(build_of(runtime), build_of(jit))) {
        /* The JIT of another build may number its helpers differently. */
        names.failed |= !code_file_open(&other, jit);
        jit_helpers_add(&own, &other, string_allocator, &names);
    }
    code_file_close(&own);
    code_file_close(&other);
    return entry_names_finish(&names, symbols);
}

bool entry_points_add_jit(const struct elf_image *jit, struct symbol_table *symbols)
{
    struct code_file file;
    struct entry_names names = {.failed = !code_file_open(&file, jit)};
    add_jit_entry(&file, &names);
    code_file_close(&file);
    return entry_names_finish(&names, symbols);
}
