/*
 * PublishObject is not told which heap its object is in. Its caller has just tested the
 * allocation's flags for "large or pinned", and still holds them in a callee-saved register.
 */
#pragma once

#include "bpf/sample.h"

enum {
    ALLOCATE_LARGE = 0x20,
    ALLOCATE_PINNED = 0x40,
    TEST_DISTANCE = 48, /* the most bytes from that test to the return address */
};

#ifdef __TARGET_ARCH_arm64

enum {
    COPY_DISTANCE = 32,
    FIRST_SAVED = 19,
    LAST_SAVED = 28,
};

static __always_inline bool is_saved(__u32 number)
{
    return number >= FIRST_SAVED && number <= LAST_SAVED;
}

/*
 * The test may keep its result in a saved register. Or it may be of an argument's register, which
 * was copied to a saved one just before.
 */
static __always_inline __u64 tested_flags(const struct pt_regs *r)
{
    __u32 number = 31;
    for (__u64 back = 4; back <= TEST_DISTANCE + COPY_DISTANCE; back += 4) {
        __u32 code = read_word(r->regs[30] - back);
        __u32 operation = code & ~0x3ff; /* and, ands or tst, with 0x60 */
        if (number == 31 && (operation == 0x121b0400 || operation == 0x721b0400))
            number = is_saved(code & 31) ? code & 31 : code >> 5 & 31;
        else if (number < FIRST_SAVED &&
                 (code & ~31) == (0x2a0003e0 | number << 16)) /* mov wM, wN */
            number = code & 31;
        if (is_saved(number))
            return r->regs[number];
    }
    return 0;
}

#else

static __always_inline __u64 tested_flags(const struct pt_regs *r)
{
    __u64 caller = read_word(r->sp);
    for (__u64 back = 4; back <= TEST_DISTANCE; back++) {
        __u32 code = read_word(caller - back); /* test reg8, 0x60 */
        if (code == 0x60c4f641)
            return r->r12;
        if (code == 0x60c5f641)
            return r->r13;
        if (code == 0x60c6f641)
            return r->r14;
        if (code == 0x60c7f641)
            return r->r15;
        if (code >> 8 == 0x60c3f6 && (code & 0xff) != 0x41)
            return r->bx;
    }
    return 0;
}

#endif

__noinline int heap_of_allocation(struct scratch *s)
{
    __u64 flags = s ? tested_flags(&s->entry) : 0;
    /* The runtime asks for both when a pinned object is large too. */
    return flags & ALLOCATE_PINNED  ? HEAP_PINNED
           : flags & ALLOCATE_LARGE ? HEAP_LARGE
                                    : HEAP_UNKNOWN;
}
