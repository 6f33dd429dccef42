/*
 * Only two small functions tell the GC's heap interface whether a GC is in progress: the one that
 * suspends the program says true, and the one that restarts it says false.
 */
#include "runtimes/native_aot/aot_functions.h"

enum {
    LARGEST_FUNCTION = 256,
};

#define CODE(bytes) ((struct span){bytes, sizeof(bytes) - 1})
#define CALL_SET_GC_IN_PROGRESS "\xff\x90\x68\x01\0\0" /* call [rax + 45 * 8] */

/* 0 unless exactly one has it. */
static uint64_t find_function_with(const struct code_file *file, struct span wanted)
{
    uint64_t found = 0, count = 0;
    VECTOR_FOR_EACH (function, &file->functions.sorted) {
        struct span code = span_head(elf_image_from(file->elf, function->start), function->size);
        if (code.size <= LARGEST_FUNCTION && memmem(code.data, code.size, wanted.data, wanted.size))
            found = count++ ? 0 : function->start;
    }
    return found;
}

struct aot_functions aot_functions_find(const struct code_file *file)
{
    struct aot_functions found = {
        .suspend = elf_image_symbol(file->elf, "_ZN15GCToEEInterface9SuspendEEE14SUSPEND_REASON"),
        .restart = elf_image_symbol(file->elf, "_ZN15GCToEEInterface9RestartEEEb")};
    if ((found.suspend && found.restart) || file->elf->machine != EM_X86_64)
        return found;
    /* mov esi, 1; and xor esi, esi */
    found.suspend = find_function_with(file, CODE("\xbe\x01\0\0\0" CALL_SET_GC_IN_PROGRESS));
    found.restart = find_function_with(file, CODE("\x31\xf6" CALL_SET_GC_IN_PROGRESS));
    return found;
}
