/*
 * frame_sizes FILE: for each "OFFSET END" of its input, what bpf/unwind/x86_code.h makes of the
 * code at the offset. The file lies so that its last mapped page ends at END, which is a multiple
 * of 16.
 */
#include "base/cursor.h"
#include "bpf/abi/unwind_tables.h"
#include "system/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

static struct span mapped;
static __u64 load_address;

static bool unwind_read(__u64 address, void *to, __u32 size)
{
    struct span bytes = span_slice(mapped, address - load_address, size);
    memset(to, 0, size);
    memcpy(to, bytes.data, bytes.size);
    return bytes.size == size;
}

#define unwind_page(index) ((const union unwind_page *)NULL)
#define unwind_memo(hash) ((void)(hash), (__u64 *)NULL)
#define UNWIND_FUNCTION static __attribute__((unused))
#include "bpf/unwind/x86_code.h"

int main(int count, char **arguments)
{
    SCOPED_BUFFER(file);
    if (count != 2 || file_read_all(AT_FDCWD, arguments[1], SIZE_MAX, &file) != 0)
        return 1;
    for (char text[64], *rest; fgets(text, sizeof(text), stdin);) {
        __u64 offset = strtoull(text, &rest, 10), end = strtoull(rest, NULL, 10);
        mapped = span_head(buffer_span(&file), end);
        load_address = (1ULL << 32) - end;
        int words = unwind_frame_words(&(struct unwinder){.pc = load_address + offset});
        printf("%d\n", 8 * (words & MAX_FRAME_WORDS));
    }
    return 0;
}
