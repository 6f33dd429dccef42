/*
 * The fixed table has a word for each helper: its function, or 0, or a small number n. That stands
 * for word n - 1 of the dynamic table, in which start-up installs faster functions.
 */
#include "runtimes/coreclr/entries/jit_helpers.h"

#include "formats/machine_code/constant_calls.h"

enum {
    MAX_HELPERS = 512,
    MAX_INSTALLED = 64,
    MAX_CANDIDATES = 16,        /* for the fixed table */
    STRING_ALLOCATOR_INDEX = 0, /* among the FCalls that are chosen at start-up */
};

struct helpers {
    const struct code_file *file;
    struct entry_names *names;
    struct span name_of[MAX_HELPERS];
    size_t count;
    uint64_t fixed, dynamic; /* the tables' addresses */
    size_t helper_of_slot[MAX_HELPERS], slot_count;

    struct functions setters;
    struct entry_name string_allocator;
    struct installed {
        const struct fde *function;
        struct entry_name name;
    } installed[MAX_INSTALLED];
    size_t installed_count;
    bool follows_setter; /* the call being read */
};

static void read_names(struct helpers *helpers, const struct code_file *jit)
{
    uint64_t place = table_find_name(jit, HELPER_PREFIX "UNDEF");
    for (; place && helpers->count < MAX_HELPERS; place += TABLE_WORD) {
        struct span name = table_name(jit, place);
        if (!span_starts_with(name, HELPER_PREFIX))
            return;
        helpers->name_of[helpers->count++] = name;
    }
}

/* From the start of the fixed table; 0 if there is no such helper. */
static uint64_t offset_of(const struct helpers *helpers, const char *name)
{
    for (size_t i = 0; i < helpers->count; i++)
        if (span_is(span_after(helpers->name_of[i], strlen(HELPER_PREFIX)), name))
            return i * TABLE_WORD;
    return 0;
}

/* Whether each word is a function, 0, or the next of the numbers from 1. */
static bool read_slots(struct helpers *helpers, uint64_t table)
{
    helpers->slot_count = 0;
    for (size_t i = 0; i < helpers->count; i++) {
        uint64_t place = table + i * TABLE_WORD, number;
        if (!table_number(helpers->file, place, &number)) {
            if (i == 0 || !elf_pointers_at(&helpers->file->pointers, place))
                return false;
        } else if (number == helpers->slot_count + 1) {
            helpers->helper_of_slot[helpers->slot_count++] = i;
        } else if (number) {
            return false;
        }
    }
    return true;
}

/* A general allocator is a fixed helper, and also the first value of a special one's slot. */
struct allocator {
    uint64_t general, special; /* offsets in the fixed table */
};

/* The offset of the special one in the dynamic table. */
static bool read_allocator(const struct code_file *file, uint64_t table, struct allocator allocator,
                           uint64_t *offset)
{
    uint64_t number;
    if (!table_number(file, table + allocator.special, &number) || number - 1 >= MAX_HELPERS)
        return false;
    *offset = (number - 1) * TABLE_WORD;
    return table_function(file, table + allocator.general);
}

/* Exactly one pair of tables must fit the names. */
static bool find_tables(struct helpers *helpers)
{
    const struct code_file *file = helpers->file;
    const struct elf_pointers *pointers = &file->pointers;
    struct allocator object = {offset_of(helpers, "NEWFAST"), offset_of(helpers, "NEWSFAST")};
    struct allocator array = {offset_of(helpers, "NEWARR_1_DIRECT"),
                              offset_of(helpers, "NEWARR_1_VC")};
    unsigned candidates = 0, matches = 0;
    VECTOR_FOR_EACH (general, &pointers->sorted) {
        uint64_t fixed = general->place - object.general, object_slot, array_slot;
        if (!read_allocator(file, fixed, object, &object_slot) ||
            !read_allocator(file, fixed, array, &array_slot) || !read_slots(helpers, fixed))
            continue;
        if (++candidates > MAX_CANDIDATES)
            return false;
        uint64_t new_array = elf_pointers_at(pointers, fixed + array.general);
        VECTOR_FOR_EACH (special, &pointers->sorted) {
            uint64_t dynamic = special->place - object_slot;
            /* The slots that follow the special one have the same function. */
            if (special->target == general->target && special != general &&
                elf_pointers_at(pointers, special->place - TABLE_WORD) != general->target &&
                elf_pointers_at(pointers, dynamic + array_slot) == new_array) {
                matches++;
                helpers->fixed = fixed;
                helpers->dynamic = dynamic;
            }
        }
    }
    return matches == 1 && read_slots(helpers, helpers->fixed);
}

static struct entry_name name_of_slot(const struct helpers *helpers, size_t slot)
{
    return (struct entry_name){.name = helpers->name_of[helpers->helper_of_slot[slot]]};
}

static void add_installed(struct helpers *helpers, uint64_t start, struct entry_name name)
{
    const struct fde *function = functions_at(&helpers->file->functions, start);
    if (function && helpers->installed_count < MAX_INSTALLED)
        helpers->installed[helpers->installed_count++] = (struct installed){function, name};
}

/* Start-up calls set(slot, function) for each, and then assign(function, index) for strings. */
static void read_installation(const struct constant_call *call, void *context)
{
    struct helpers *helpers = context;
    bool is_setter = functions_at(&helpers->setters, call->callee);
    if (is_setter && call->arguments[0] < helpers->slot_count)
        add_installed(helpers, call->arguments[1], name_of_slot(helpers, call->arguments[0]));
    else if (helpers->follows_setter && call->arguments[1] == STRING_ALLOCATOR_INDEX)
        add_installed(helpers, call->arguments[0], helpers->string_allocator);
    helpers->follows_setter = is_setter;
}

/* Keeps the target of a function's jumps, or NO_CONSTANT if there are several. */
static void read_jump(const struct constant_call *call, void *context)
{
    uint64_t *target = context;
    if (call->is_jump)
        *target = !*target || *target == call->callee ? call->callee : NO_CONSTANT;
}

/* A fast function that gives up jumps to a slow one, and so leaves the stack. */
static void add_slow_paths(struct helpers *helpers)
{
    const struct code_file *file = helpers->file;
    const struct fde *slow[MAX_INSTALLED];
    size_t count = helpers->installed_count;
    for (size_t i = 0; i < count; i++) {
        uint64_t target = 0;
        constant_calls_visit(file->elf, &file->pointers, helpers->installed[i].function, read_jump,
                             &target);
        slow[i] = entry_names_have(helpers->names, target) ? NULL
                                                           : functions_at(&file->functions, target);
    }
    for (size_t i = 0; i < count; i++)
        entry_names_add(helpers->names, slow[i], helpers->installed[i].name);
}

static void add_fast_paths(struct helpers *helpers)
{
    const struct code_file *file = helpers->file;
    struct id_map table = {0};
    struct functions installers = {0};
    helpers->names->failed |=
        !id_map_put(&table, helpers->dynamic, true) ||
        !functions_find_users(file->elf, &file->functions, &table, &helpers->setters, &installers);
    VECTOR_FOR_EACH (installer, &installers.sorted) {
        helpers->follows_setter = false;
        constant_calls_visit(file->elf, &file->pointers, installer, read_installation, helpers);
    }
    for (size_t i = 0; i < helpers->installed_count; i++)
        entry_names_add(helpers->names, helpers->installed[i].function, helpers->installed[i].name);
    add_slow_paths(helpers);
    id_map_free(&table);
    VECTOR_FREE(&installers.sorted);
    VECTOR_FREE(&helpers->setters.sorted);
}

void jit_helpers_add(const struct code_file *runtime, const struct code_file *jit,
                     struct entry_name string_allocator, struct entry_names *names)
{
    struct helpers helpers = {runtime, names, .string_allocator = string_allocator};
    read_names(&helpers, jit);
    if (!helpers.count || !find_tables(&helpers))
        return;
    for (size_t i = 0; i < helpers.count; i++)
        entry_names_add(names, table_function(runtime, helpers.fixed + i * TABLE_WORD),
                        (struct entry_name){.name = helpers.name_of[i]});
    for (size_t slot = 0; slot < helpers.slot_count; slot++)
        entry_names_add(names, table_function(runtime, helpers.dynamic + slot * TABLE_WORD),
                        name_of_slot(&helpers, slot));
    add_fast_paths(&helpers);
}
