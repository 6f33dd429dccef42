/*
 * Only two small functions tell the GC's heap interface whether a GC is in progress: the one that
 * suspends the program says true, and the one that restarts it says false.
 */
#include "runtimes/native_aot/aot_functions.h"

#include "formats/machine_code/functions.h"

enum {
    LARGEST_FUNCTION = 256,
};

#define CODE(bytes) ((struct span){bytes, sizeof(bytes) - 1})
#define CALL_SET_GC_IN_PROGRESS "\xff\x90\x68\x01\0\0" /* call [rax + 45 * 8] */

/* 0 unless exactly one has it. */
static uint64_t find_function_with(const struct elf_image *file, const struct functions *functions,
                                   struct span wanted)
{
    uint64_t found = 0, count = 0;
    VECTOR_FOR_EACH (function, &functions->sorted) {
        struct span code = span_head(elf_image_from(file, function->start), function->size);
        if (code.size <= LARGEST_FUNCTION && memmem(code.data, code.size, wanted.data, wanted.size))
            found = count++ ? 0 : function->start;
    }
    return found;
}

struct aot_functions aot_functions_find(const struct elf_image *file)
{
    struct aot_functions found = {
        .suspend = elf_image_symbol(file, "_ZN15GCToEEInterface9SuspendEEE14SUSPEND_REASON"),
        .restart = elf_image_symbol(file, "_ZN15GCToEEInterface9RestartEEEb")};
    if ((found.suspend && found.restart) || file->machine != EM_X86_64)
        return found;
    struct functions functions;
    if (functions_find(file, &functions)) { /* mov esi, 1; and xor esi, esi */
        found.suspend =
            find_function_with(file, &functions, CODE("\xbe\x01\0\0\0" CALL_SET_GC_IN_PROGRESS));
        found.restart =
            find_function_with(file, &functions, CODE("\x31\xf6" CALL_SET_GC_IN_PROGRESS));
    }
    VECTOR_FREE(&functions.sorted);
    return found;
}
