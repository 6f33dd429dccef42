/* frame_sizes FILE: for each offset of its input, what bpf/x86_code.h makes of the code there. */
#include "base/cursor.h"
#include "base/file.h"
#include "bpf/shared.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

static struct buffer file;

static bool unwind_read(__u64 address, void *to, __u32 size)
{
    struct span bytes = span_slice(buffer_span(&file), address, size);
    memset(to, 0, size);
    memcpy(to, bytes.data, bytes.size);
    return address && bytes.size == size;
}

#define unwind_page(index) ((const union unwind_page *)NULL)
#define unwind_memo(hash) ((void)(hash), (__u64 *)NULL)
#define UNWIND_FUNCTION static __attribute__((unused))
#include "bpf/x86_code.h"

int main(int count, char **arguments)
{
    if (count != 2 || file_read_all(AT_FDCWD, arguments[1], SIZE_MAX, &file) != 0)
        return 1;
    for (char text[32]; fgets(text, sizeof(text), stdin);) {
        int words = unwind_frame_words(&(struct unwinder){.pc = strtoull(text, NULL, 10)});
        printf("%d\n", 8 * (words & MAX_FRAME_WORDS));
    }
    return 0;
}
