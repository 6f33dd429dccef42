#include "runtimes/mono/mono_functions.h"

#include "formats/machine_code/functions.h"
#include "formats/machine_code/references.h"

/* Each is known by a message that only it can print. */
static const struct {
    const char *message, *name;
} landmarks[] = {
    {"What generation is this?", "runtime: GC"},
    {"converting %s%s%smethod %s", "runtime: JIT"},
};

struct search {
    uint64_t addresses[COUNT_OF(landmarks)];
    const char *name; /* of the function being read */
};

static void check_reference(uint64_t target, enum reference_kind kind, void *context)
{
    struct search *search = context;
    for (size_t i = 0; i < COUNT_OF(landmarks); i++)
        if (kind == REFERENCE_DATA && target == search->addresses[i])
            search->name = landmarks[i].name;
}

bool mono_functions_add(const struct elf_image *runtime, struct symbol_table *table)
{
    struct elf_section constants = elf_image_section(runtime, ".rodata");
    struct search search;
    for (size_t i = 0; i < COUNT_OF(landmarks); i++) {
        size_t offset = span_find(constants.bytes, landmarks[i].message);
        search.addresses[i] =
            offset < constants.bytes.size ? constants.address + offset : UINT64_MAX;
    }
    struct functions functions;
    bool has_memory = functions_find(runtime, &functions);
    VECTOR_FOR_EACH (function, &functions.sorted) {
        search.name = NULL;
        references_visit(runtime, function, check_reference, &search);
        if (search.name)
            has_memory &= symbol_table_add(table, function->start, (uint32_t)function->size,
                                           span_from(search.name), 0);
    }
    VECTOR_FREE(&functions.sorted);
    return has_memory;
}
