/* Walks a user stack. bpf/unwind/unwinder.h says what the includer defines. */
#pragma once

#ifdef __TARGET_ARCH_arm64
#include "bpf/unwind/arm64.h"
#else
#include "bpf/unwind/x86.h"
#endif

/* Replaces the current frame by its caller. */
UNWIND_INLINE int unwind_step(struct unwinder *u)
{
    __u64 address = unwind_frame_address(u);
    int in_known_file = unwind_find_mapping(u, address);
    int result;
    if (!in_known_file || !unwind_find_row(u, address))
        result = unwind_without_row(u, in_known_file);
    else if ((result = unwind_by_row(u)) == UNWIND_GOES_ON && u->row.is_derived)
        result = unwind_check_caller(u);
    u->depth++;
    return result;
}
