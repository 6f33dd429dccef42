/* The integer types of the headers that the BPF programs and user space both use. */
#pragma once

#ifdef __bpf__
#include "vmlinux/vmlinux.h"
#else
#include <linux/types.h>
#endif

enum {
    COMM_SIZE = 16,
};

#define ABI_INLINE static inline __attribute__((always_inline))
