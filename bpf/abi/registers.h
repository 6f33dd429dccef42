/* A thread's registers. They are kernel ABI, and need no relocation. */
#pragma once

#include "bpf/abi/types.h"

#ifdef __aarch64__
#define __TARGET_ARCH_arm64 // NOLINT(bugprone-reserved-identifier): libbpf's name
#endif

#ifdef __TARGET_ARCH_arm64
struct pt_regs {
    __u64 regs[31], sp, pc, pstate;
};
#define REGISTER_PC pc
#define REGISTER_SYSTEM_CALL regs[8]
#define FUTEX_CALL 98
#else
struct pt_regs {
    __u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
    __u64 orig_ax, ip, cs, flags, sp, ss;
};
#define REGISTER_PC ip
#define REGISTER_SYSTEM_CALL orig_ax
#define FUTEX_CALL 202
#endif
