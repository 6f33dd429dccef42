/* Memory and tables for the unwinder to run over: generated code, a file's code and a stack. */
#pragma once

#include "base/cursor.h"
#include "bpf/abi/unwind_tables.h"
#include "tests/unit/unit.h"

enum {
    CODE = 0x10000,
    CALLER = CODE + 0x808,
    TABLE_CODE = CODE + 0x900, /* its one row is pages[1].rows[0] */
    STACK = CODE + 0x1000,
};

static char memory[0x2000];
static union unwind_page pages[2];

static bool unwind_read(__u64 address, void *to, __u32 size)
{
    struct span bytes = span_slice(SPAN_OF(memory), address - CODE, size);
    memset(to, 0, size);
    memcpy(to, bytes.data, bytes.size);
    return bytes.size == size;
}

static const union unwind_page *unwind_page(__u32 index)
{
    return index < COUNT_OF(pages) ? &pages[index] : NULL;
}

#define unwind_memo(hash) ((void)(hash), (__u64 *)NULL)
#define UNWIND_FUNCTION static
#include "bpf/unwind/step.h"

static void clear_memory(void)
{
    memset(memory, 0, sizeof(memory));
    pages[0].mappings[0] = (struct unwind_mapping){.start = TABLE_CODE,
                                                   .end = STACK,
                                                   .bias = TABLE_CODE,
                                                   .first_page = 1,
                                                   .row_count = 1,
                                                   .table = 1};
}

static void put(uint64_t address, struct span bytes)
{
    memcpy(memory + (address - CODE), bytes.data, bytes.size);
}

static void put_word(uint64_t address, uint64_t word)
{
    put(address, SPAN_OF(word));
}

static void assert_in_caller(struct unwinder *u, uint64_t sp, uint64_t bp)
{
    assert_int_equal(unwind_step(u), UNWIND_GOES_ON);
    assert_int_equal(u->pc, CALLER);
    assert_int_equal(u->sp, sp);
    assert_int_equal(u->bp, bp);
}
