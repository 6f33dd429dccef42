#include "formats/machine_code/code_file.h"

bool code_file_open(struct code_file *file, const struct elf_image *elf)
{
    *file = (struct code_file){.elf = elf};
    if (elf_pointers_read(elf, &file->pointers) && functions_find(elf, &file->functions))
        return true;
    code_file_close(file);
    return false;
}

void code_file_close(struct code_file *file)
{
    VECTOR_FREE(&file->pointers.sorted);
    VECTOR_FREE(&file->functions.sorted);
}
