#include "formats/machine_code/functions.h"

#include "formats/elf/relocations.h"

enum {
    MOST_QUICK_TESTS = 8,
    X86_ALIGNMENT = 16,
    X86_PROLOGUE = (int)0xe5894855, /* push rbp; mov rbp, rsp */
};

struct boundary {
    uint64_t address;
    bool is_sure; /* to be a first instruction, and not only the end of what comes before */
};

struct search {
    const struct elf_image *image;
    struct elf_section text;
    const struct functions *described;
    VECTOR(struct boundary) boundaries;
    bool has_memory;
};

static bool is_undescribed(const struct search *search, uint64_t address)
{
    size_t rank = VECTOR_RANK(&search->described->sorted, address);
    const struct fde *before = rank ? &search->described->sorted.items[rank - 1] : NULL;
    return address - search->text.address < search->text.size &&
           !(before && address - before->start < before->size);
}

static void add_boundary(struct search *search, uint64_t address, bool is_sure)
{
    search->has_memory &= VECTOR_PUSH(&search->boundaries, (struct boundary){address, is_sure});
}

/* On x86 any byte may be mistaken for a call, so its target has to look like a function too. */
static void add_callee(uint64_t target, enum reference_kind kind, void *context)
{
    struct search *search = context;
    if (kind != REFERENCE_CALL || !is_undescribed(search, target))
        return;
    uint64_t offset = target - search->text.address;
    uint64_t previous = span_uint(search->text.bytes, offset - 1, 1);
    bool follows_padding =
        previous == 0 || previous == 0x90 || previous == 0xc3 || previous == 0xcc;
    bool is_sure = search->image->machine == EM_AARCH64 ||
                   (target % X86_ALIGNMENT == 0 &&
                    (int)span_uint(search->text.bytes, offset, 4) == X86_PROLOGUE);
    bool is_next_instruction = span_uint(search->text.bytes, offset - 5, 5) == 0xe8;
    if (is_sure || (target % X86_ALIGNMENT == 0 && follows_padding && !is_next_instruction))
        add_boundary(search, target, is_sure);
}

static int compare_boundaries(const void *left, const void *right)
{
    const struct boundary *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : a->is_sure - b->is_sure;
}

static bool add_undescribed(const struct elf_image *image, struct elf_section text,
                            struct functions *functions)
{
    struct search search = {image, text, functions, .has_memory = true};
    struct relocations relocations = relocations_of(image);
    for (struct elf_pointer pointer; relocations_next(&relocations, &pointer);)
        if (is_undescribed(&search, pointer.target))
            add_boundary(&search, pointer.target, true);
    references_visit(image, &(struct fde){.start = text.address, .size = text.size}, add_callee,
                     &search);
    VECTOR_FOR_EACH (described, &functions->sorted)
        add_boundary(&search, described->start, false);
    add_boundary(&search, text.address + text.size, false);

    VECTOR_SORT(&search.boundaries, compare_boundaries);
    for (size_t i = 0; search.has_memory && i + 1 < search.boundaries.count; i++) {
        const struct boundary *at = &search.boundaries.items[i];
        struct fde function = {.start = at->address, .size = at[1].address - at->address};
        if (at->is_sure && function.size)
            search.has_memory = VECTOR_PUSH(&functions->sorted, function);
    }
    VECTOR_FREE(&search.boundaries);
    VECTOR_SORT(&functions->sorted, compare_first_u64);
    return search.has_memory;
}

/* Each function's code is read, so overlapping ones would make that quadratic. */
static void drop_overlaps(struct functions *functions)
{
    struct fde *items = functions->sorted.items;
    size_t kept = 0;
    VECTOR_FOR_EACH (function, &functions->sorted)
        if (!kept || function->start - items[kept - 1].start >= items[kept - 1].size)
            items[kept++] = *function;
    functions->sorted.count = kept;
}

bool functions_find(const struct elf_image *image, struct functions *functions)
{
    struct elf_section text = elf_image_section(image, ".text");
    struct eh_frame_reader reader = eh_frame_read(elf_image_section(image, ".eh_frame"));
    *functions = (struct functions){0};
    for (struct fde fde; eh_frame_next(&reader, &fde);)
        if (fde.start - text.address < text.size && !VECTOR_PUSH(&functions->sorted, fde))
            return false;
    VECTOR_SORT(&functions->sorted, compare_first_u64);
    drop_overlaps(functions);
    return !elf_image_section(image, "__managedcode").size ||
           add_undescribed(image, text, functions);
}

const struct fde *functions_at(const struct functions *functions, uint64_t start)
{
    size_t rank = VECTOR_RANK(&functions->sorted, start);
    const struct fde *found = rank ? &functions->sorted.items[rank - 1] : NULL;
    return found && found->start == start ? found : NULL;
}

struct reference_search {
    const struct id_map *wanted;
    enum reference_kind kind;
    bool is_found;
};

static void check_reference(uint64_t target, enum reference_kind kind, void *context)
{
    struct reference_search *search = context;
    search->is_found |= kind == search->kind && id_map_get(search->wanted, target);
}

static bool may_reach_any(const struct elf_image *image, const struct fde *function,
                          const struct id_map *wanted)
{
    size_t position = 0;
    if (wanted->count > MOST_QUICK_TESTS)
        return true;
    for (struct id_entry each; (each = id_map_next_entry(wanted, &position)).value;)
        if (references_may_reach(image, function, each.key, 1))
            return true;
    return false;
}

static bool add_referrers(const struct elf_image *image, const struct functions *functions,
                          const struct id_map *wanted, enum reference_kind kind,
                          struct functions *found)
{
    for (size_t i = 0; wanted->count && i < functions->sorted.count; i++) {
        struct reference_search search = {wanted, kind, false};
        if (may_reach_any(image, &functions->sorted.items[i], wanted))
            references_visit(image, &functions->sorted.items[i], check_reference, &search);
        if (search.is_found && !VECTOR_PUSH(&found->sorted, functions->sorted.items[i]))
            return false;
    }
    return true;
}

bool functions_find_users(const struct elf_image *image, const struct functions *functions,
                          const struct id_map *data, struct functions *direct,
                          struct functions *callers)
{
    struct id_map starts = {0};
    bool has_memory = add_referrers(image, functions, data, REFERENCE_DATA, direct);
    VECTOR_FOR_EACH (function, &direct->sorted)
        has_memory &= id_map_put(&starts, function->start, true);
    has_memory = has_memory && add_referrers(image, functions, &starts, REFERENCE_CALL, callers);
    id_map_free(&starts);
    return has_memory;
}

uint64_t functions_find_only_user(const struct elf_image *image, const struct functions *functions,
                                  uint64_t address, enum reference_kind kind)
{
    struct id_map wanted = {0};
    struct functions users = {0};
    bool is_found = id_map_put(&wanted, address, true) &&
                    add_referrers(image, functions, &wanted, kind, &users) &&
                    users.sorted.count == 1;
    uint64_t start = is_found ? users.sorted.items[0].start : 0;
    VECTOR_FREE(&users.sorted);
    id_map_free(&wanted);
    return start;
}
