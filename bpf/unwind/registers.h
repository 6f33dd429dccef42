/* What the programs need of a CPU's registers. Arguments are those at a function's entry. */
#pragma once

#include "bpf/abi/registers.h"
#include "bpf/unwind/unwinder.h"

#ifdef __TARGET_ARCH_arm64

#define ARGUMENT(r, n) ((r)->regs[n])
#define SEVENTH_ARGUMENT(r) ((r)->regs[6])
#define EIGHTH_ARGUMENT(r) ((r)->regs[7])
#define REGISTER_ARGUMENTS 8
#define FIRST_STACK_ARGUMENT(r) ((r)->sp)

UNWIND_INLINE bool registers_are_the_kernels(const struct pt_regs *r)
{
    return (r->pstate & 0xf) != 0;
}

UNWIND_INLINE bool registers_are_64_bit(const struct pt_regs *r)
{
    return !(r->pstate & 0x10);
}

/* Whether a method is about to return, and has its caller's frame pointer again. */
UNWIND_INLINE bool frame_pointer_is_restored(__u64 pc)
{
    __u32 code[2] = {0};
    unwind_read(pc - sizeof(code[0]), code, sizeof(code));
    return code[1] == 0xd65f03c0 || (code[0] & 0xfe407fff) == 0xa8407bfd; /* ret; ldp x29, x30 */
}

UNWIND_INLINE void registers_start_unwinder(const struct pt_regs *r, struct unwinder *u)
{
    u->pc = r->pc;
    u->sp = r->sp;
    u->bp = r->regs[29];
    u->registers[0] = r->regs[30];
}

#else

#define ARGUMENT(r, n) ARGUMENT_##n(r)
#define ARGUMENT_0(r) ((r)->di)
#define ARGUMENT_1(r) ((r)->si)
#define ARGUMENT_2(r) ((r)->dx)
#define ARGUMENT_3(r) ((r)->cx)
#define ARGUMENT_4(r) ((r)->r8)
#define ARGUMENT_5(r) ((r)->r9)
#define SEVENTH_ARGUMENT(r) read_word(FIRST_STACK_ARGUMENT(r))
#define EIGHTH_ARGUMENT(r) read_word(FIRST_STACK_ARGUMENT(r) + 8)
#define REGISTER_ARGUMENTS 6
#define FIRST_STACK_ARGUMENT(r) ((r)->sp + 8)

UNWIND_INLINE bool registers_are_the_kernels(const struct pt_regs *r)
{
    return (r->cs & 3) == 0;
}

UNWIND_INLINE bool registers_are_64_bit(const struct pt_regs *r)
{
    return (r->cs & 0xffff) == 0x33;
}

UNWIND_INLINE bool frame_pointer_is_restored(__u64 pc)
{
    __u8 code = 0;
    return unwind_read(pc, &code, sizeof(code)) && code == 0xc3; /* ret */
}

UNWIND_INLINE void registers_start_unwinder(const struct pt_regs *r, struct unwinder *u)
{
    const __u64 *in_dwarf_order[REGISTER_COUNT] = {
        &r->ax, &r->dx, &r->cx,  &r->bx,  &r->si,  &r->di,  &r->bp,  &r->sp,
        &r->r8, &r->r9, &r->r10, &r->r11, &r->r12, &r->r13, &r->r14, &r->r15};
#pragma GCC unroll 16
    for (int i = 0; i < REGISTER_COUNT; i++)
        u->registers[i] = *in_dwarf_order[i];
    u->pc = r->ip;
    u->sp = r->sp;
    u->bp = r->bp;
}

#endif

/* Of an argument, counted from 0, for which there is no register left. */
#define ARGUMENT_ADDRESS(r, n) (FIRST_STACK_ARGUMENT(r) + ((n)-REGISTER_ARGUMENTS) * sizeof(__u64))
