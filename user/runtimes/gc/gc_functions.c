/*
 * Each collection starts and ends with a line for the stress log. The functions that write those
 * lines are called by the ones that run the collection, which are on the stack throughout.
 */
#include "runtimes/gc/gc_functions.h"

#include "base/id_map.h"
#include "formats/machine_code/functions.h"
#include "formats/machine_code/references.h"

struct search {
    const struct id_map *wanted;
    enum reference_kind kind;
    bool is_found;
};

static void check_reference(uint64_t target, enum reference_kind kind, void *context)
{
    struct search *search = context;
    search->is_found |= kind == search->kind && id_map_get(search->wanted, target);
}

/* Adds the functions that refer to a wanted address to the table, and their starts to `found`. */
static bool add_referrers(const struct elf_image *runtime, struct search search,
                          struct symbol_table *table, struct id_map *found)
{
    struct functions functions;
    bool has_memory = functions_find(runtime, &functions);
    VECTOR_FOR_EACH (function, &functions.sorted) {
        search.is_found = false;
        references_visit(runtime, function, check_reference, &search);
        if (search.is_found)
            has_memory &= symbol_table_add(table, function->start, (uint32_t)function->size,
                                           span_from("runtime: GC"), 0) &&
                          (!found || id_map_put(found, function->start, true));
    }
    VECTOR_FREE(&functions.sorted);
    return has_memory;
}

bool gc_functions_add(const struct elf_image *runtime, struct symbol_table *table)
{
    static const char *const lines[] = {"{ =========== BEGINGC %d", "========== ENDGC %d"};
    struct elf_section constants = elf_image_section(runtime, ".rodata");
    struct id_map texts = {0}, loggers = {0};
    bool has_memory = true;
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        if (span_contains(constants.bytes, lines[i]))
            has_memory &=
                id_map_put(&texts, constants.address + span_find(constants.bytes, lines[i]), true);
    has_memory =
        has_memory &&
        add_referrers(runtime, (struct search){&texts, REFERENCE_DATA, false}, table, &loggers) &&
        add_referrers(runtime, (struct search){&loggers, REFERENCE_CALL, false}, table, NULL);
    id_map_free(&texts);
    id_map_free(&loggers);
    return has_memory;
}
