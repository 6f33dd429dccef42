/*
 * Each collection starts and ends with a line for the stress log. The functions that write those
 * lines are called by the ones that run the collection, which are on the stack throughout.
 */
#include "runtimes/gc/gc_functions.h"

bool gc_functions_add(const struct elf_image *runtime, struct symbol_table *table)
{
    static const char *const lines[] = {"{ =========== BEGINGC %d", "========== ENDGC %d"};
    struct elf_section constants = elf_image_section(runtime, ".rodata");
    struct id_map texts = {0};
    struct functions all, found[2] = {0}; /* the loggers, and their callers */
    bool has_memory = functions_find(runtime, &all);
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        if (span_contains(constants.bytes, lines[i]))
            has_memory &=
                id_map_put(&texts, constants.address + span_find(constants.bytes, lines[i]), true);
    has_memory = has_memory && functions_find_users(runtime, &all, &texts, &found[0], &found[1]);
    for (size_t i = 0; i < COUNT_OF(found); i++) {
        VECTOR_FOR_EACH (function, &found[i].sorted)
            has_memory &= symbol_table_add(table, function->start, (uint32_t)function->size,
                                           span_from("runtime: GC"), 0);
        VECTOR_FREE(&found[i].sorted);
    }
    VECTOR_FREE(&all.sorted);
    id_map_free(&texts);
    return has_memory;
}

uint64_t gc_functions_find_weak_scan(const struct code_file *runtime)
{
    struct elf_section constants = elf_image_section(runtime->elf, ".rodata");
    size_t offset = span_find(constants.bytes, "GCWeakPtrScan starting");
    if (offset == constants.bytes.size)
        return 0;
    return functions_find_only_user(runtime->elf, &runtime->functions, constants.address + offset,
                                    REFERENCE_DATA);
}
