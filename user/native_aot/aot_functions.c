/*
 * Only two small functions tell the GC's heap interface whether a GC is in progress: the one that
 * suspends the program says true, and the one that restarts it says false.
 */
#include "native_aot/aot_functions.h"

#include "native/eh_frame.h"

enum {
    LARGEST_FUNCTION = 256,
};

#define CODE(bytes) ((struct span){bytes, sizeof(bytes) - 1})
#define CALL_SET_GC_IN_PROGRESS "\xff\x90\x68\x01\0\0" /* call [rax + 45 * 8] */

/* 0 unless exactly one has it. */
static uint64_t find_function_with(const struct elf_image *file, struct span wanted)
{
    struct elf_section text = elf_image_section(file, ".text");
    struct eh_frame_reader reader = eh_frame_read(elf_image_section(file, ".eh_frame"));
    uint64_t found = 0, count = 0;
    for (struct fde fde; eh_frame_next(&reader, &fde);) {
        struct span code = span_slice(text.bytes, fde.start - text.address, fde.size);
        if (code.size && code.size <= LARGEST_FUNCTION &&
            memmem(code.data, code.size, wanted.data, wanted.size))
            found = count++ ? 0 : fde.start;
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
    /* mov esi, 1; and xor esi, esi */
    return (struct aot_functions){
        .suspend = find_function_with(file, CODE("\xbe\x01\0\0\0" CALL_SET_GC_IN_PROGRESS)),
        .restart = find_function_with(file, CODE("\x31\xf6" CALL_SET_GC_IN_PROGRESS))};
}
