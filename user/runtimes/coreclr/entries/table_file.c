#include "runtimes/coreclr/entries/table_file.h"

#include <ctype.h>

enum {
    LONGEST_NAME = 128,
};

const struct fde *table_function(const struct code_file *file, uint64_t place)
{
    uint64_t target = elf_pointers_at(&file->pointers, place);
    return target ? functions_at(&file->functions, target) : NULL;
}

struct span table_name(const struct code_file *file, uint64_t place)
{
    uint64_t target = elf_pointers_at(&file->pointers, place);
    if (!target || functions_at(&file->functions, target))
        return span_from("");
    struct cursor text = cursor_over(span_head(elf_image_from(file->elf, target), LONGEST_NAME));
    struct span name = cursor_string(&text);
    for (size_t i = 0; i < name.size; i++)
        if (!isalnum((unsigned char)name.data[i]) && name.data[i] != '_' && name.data[i] != '.')
            return span_from("");
    return text.failed ? span_from("") : name;
}

bool table_number(const struct code_file *file, uint64_t place, uint64_t *number)
{
    struct cursor word = cursor_over(elf_image_from(file->elf, place));
    *number = cursor_u64(&word);
    return !word.failed && !elf_pointers_at(&file->pointers, place);
}

uint64_t table_find_name(const struct code_file *file, const char *name)
{
    struct elf_section constants = elf_image_section(file->elf, ".rodata");
    VECTOR_FOR_EACH (pointer, &file->pointers.sorted)
        if (span_holds_string(span_after(constants.bytes, pointer->target - constants.address),
                              name))
            return pointer->place;
    return 0;
}
