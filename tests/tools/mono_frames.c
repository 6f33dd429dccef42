/*
 * mono_frames IMAGE: for each hexadecimal return address of its input, in a Mono AOT image for
 * x86-64, prints where the unwinder finds the CFA and the caller's rbp: "rsp+32 c-24", "rbp+16
 * c-16".
 */
#include "bpf/abi/unwind_tables.h"
#include "formats/elf/elf_image.h"
#include "system/file.h"
#include "system/mapped_file.h"

#include <stdio.h>

#define SP UINT64_C(0x100000000)
#define BP UINT64_C(0x200000000)
#define STACK_MARK (UINT64_C(1) << 60)

static struct elf_image image;

/* Each word of the stack holds its own address. */
static bool unwind_read(__u64 address, void *to, __u32 size)
{
    uint64_t word = address | STACK_MARK;
    struct span bytes =
        span_head(address >= SP ? SPAN_OF(word) : elf_image_from(&image, address), size);
    memcpy(to, bytes.data, bytes.size);
    return bytes.size == size;
}

#define unwind_page(index) ((const union unwind_page *)NULL + 0 * (index))
#define unwind_memo(hash) ((void)(hash), (__u64 *)NULL)
#define UNWIND_FUNCTION static __attribute__((unused))
#include "bpf/unwind/mono.h"

int main(int count, char **arguments)
{
    struct span bytes;
    if (count != 2 || mapped_file_open(file_open_regular(arguments[1]), &bytes) != 0 ||
        !elf_image_open(bytes, &image))
        return 1;
    for (char text[64]; fgets(text, sizeof(text), stdin);) {
        struct unwinder u = {.pc = strtoull(text, NULL, 16), .sp = SP, .bp = BP};
        __u64 cfa = mono_leave_method(&u);
        printf("%s+%llu ", cfa > BP ? "rbp" : "rsp", cfa - (cfa > BP ? BP : SP));
        if (u.bp == BP)
            puts("u");
        else
            printf("c-%llu\n", cfa - (u.bp - STACK_MARK));
    }
    return 0;
}
