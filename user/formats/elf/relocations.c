#include "formats/elf/relocations.h"

#include "base/allowance.h"

enum {
    WORD = sizeof(uint64_t),
    BITMAP_WORDS = 63,
};

struct relocations relocations_of(const struct elf_image *image)
{
    return (struct relocations){.image = image,
                                .plain = cursor_over(elf_image_section(image, ".rela.dyn").bytes),
                                .packed = cursor_over(elf_image_section(image, ".relr.dyn").bytes),
                                .allowance = image->bytes.size};
}

static bool next_plain(struct cursor *entries, struct elf_pointer *pointer)
{
    while (cursor_left(entries) >= sizeof(Elf64_Rela)) {
        pointer->place = cursor_u64(entries);
        uint64_t info = cursor_u64(entries);
        pointer->target = cursor_u64(entries);
        if (info == R_X86_64_RELATIVE || info == R_AARCH64_RELATIVE)
            return true;
    }
    return false;
}

/* An even entry is a place. An odd one is a bitmap of the words that follow. */
static bool next_packed(struct relocations *reader, struct elf_pointer *pointer)
{
    while (!reader->bits && cursor_left(&reader->packed) >= WORD) {
        uint64_t entry = cursor_u64(&reader->packed);
        bool is_bitmap = entry & 1;
        reader->base = is_bitmap ? reader->next_base : entry;
        reader->bits = is_bitmap ? entry >> 1 : 1;
        reader->next_base = reader->base + (uint64_t)(is_bitmap ? BITMAP_WORDS : 1) * WORD;
    }
    /* Each target is a word of the file, so a real file has no more of them than words. */
    if (!reader->bits || !spend(&reader->allowance, WORD))
        return false;
    pointer->place = reader->base + (uint64_t)__builtin_ctzll(reader->bits) * WORD;
    pointer->target = span_uint(elf_image_from(reader->image, pointer->place), 0, WORD);
    reader->bits &= reader->bits - 1;
    return true;
}

bool relocations_next(struct relocations *relocations, struct elf_pointer *pointer)
{
    return next_plain(&relocations->plain, pointer) || next_packed(relocations, pointer);
}

bool elf_pointers_read(const struct elf_image *image, struct elf_pointers *pointers)
{
    *pointers = (struct elf_pointers){0};
    struct relocations relocations = relocations_of(image);
    bool is_sorted = true;
    uint64_t last = 0;
    for (struct elf_pointer pointer; relocations_next(&relocations, &pointer);) {
        if (!VECTOR_PUSH(&pointers->sorted, pointer))
            return false;
        is_sorted &= pointer.place >= last;
        last = pointer.place;
    }
    if (!is_sorted)
        VECTOR_SORT(&pointers->sorted, compare_first_u64);
    return true;
}

uint64_t elf_pointers_at(const struct elf_pointers *pointers, uint64_t place)
{
    size_t rank = VECTOR_RANK(&pointers->sorted, place);
    const struct elf_pointer *found = rank ? &pointers->sorted.items[rank - 1] : NULL;
    return found && found->place == place ? found->target : 0;
}
