#include "runtimes/coreclr/entries/internal_calls.h"

#include "base/allowance.h"
#include "base/text.h"

enum {
    QCALL_SIZE = 2 * TABLE_WORD, /* name, function */
    FCALL_SIZE = 3 * TABLE_WORD, /* flags, function, name */
    FCALL_IS_END = 1,
    FCALL_HAS_SIGNATURE = 2, /* in one more word */
    LONGEST_LIST = 256,
};

/* The function of one that another library defines is not known. */
static bool is_qcall(const struct code_file *file, uint64_t place)
{
    return table_name(file, place).size && (table_function(file, place + TABLE_WORD) ||
                                            !elf_pointers_at(&file->pointers, place + TABLE_WORD));
}

void qcalls_add(const struct code_file *file, struct entry_names *names)
{
    uint64_t place = table_find_name(file, "GCInterface_Collect");
    if (!place)
        return;
    while (place > QCALL_SIZE && is_qcall(file, place - QCALL_SIZE))
        place -= QCALL_SIZE;
    for (; place < UINT64_MAX - QCALL_SIZE && is_qcall(file, place); place += QCALL_SIZE)
        entry_names_add(names, table_function(file, place + TABLE_WORD),
                        (struct entry_name){.name = table_name(file, place)});
}

struct fcall_search {
    const struct code_file *file;
    struct entry_names *names;
    struct entry_name string_allocator;
    uint64_t allowance; /* real lists share no entries */
};

/* What does not end as a list does adds nothing. */
static void add_list(struct fcall_search *search, struct span owner, uint64_t place)
{
    const struct code_file *file = search->file;
    size_t before = search->names->all.count;
    uint64_t flags;
    for (int i = 0; i < LONGEST_LIST && spend(&search->allowance, 1); i++) {
        struct entry_name name = {owner, table_name(file, place + FCALL_SIZE - TABLE_WORD)};
        if (!table_number(file, place, &flags))
            break;
        if (flags & FCALL_IS_END)
            return;
        if (!name.name.size)
            break;
        if (span_is(name.name, "FastAllocateString"))
            search->string_allocator = name;
        entry_names_add(search->names, table_function(file, place + TABLE_WORD), name);
        place += FCALL_SIZE + (flags & FCALL_HAS_SIGNATURE ? TABLE_WORD : 0);
    }
    search->names->all.count = before;
}

/* A class is three pointers: to its name, its namespace and its list. */
struct entry_name fcalls_add(const struct code_file *file, struct entry_names *names)
{
    struct fcall_search search = {file, names, .allowance = file->pointers.sorted.count};
    for (size_t i = 2; i < file->pointers.sorted.count; i++) {
        const struct elf_pointer *list = &file->pointers.sorted.items[i];
        if (list[-2].place + 2 * (uint64_t)TABLE_WORD != list->place ||
            functions_at(&file->functions, list->target) ||
            !elf_pointers_at(&file->pointers, list->target + FCALL_SIZE - TABLE_WORD))
            continue;
        struct span owner = table_name(file, list[-2].place);
        if (owner.size && text_starts_with_any(table_name(file, list[-1].place), "System Internal"))
            add_list(&search, owner, list->target);
    }
    return search.string_allocator;
}
