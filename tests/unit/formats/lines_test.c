#include "formats/assembly/il_code.h"
#include "formats/machine_code/lead_in.h"
#include "tests/unit/unit.h"

struct mapping {
    uint32_t mapped; /* a bit for each offset */
    uint32_t found;
};

static bool is_mapped(uint32_t offset, void *context)
{
    struct mapping *mapping = context;
    mapping->found = offset;
    return mapping->mapped >> offset & 1;
}

static int lead_in_of(struct span code, bool is_arm64, uint32_t mapped, uint32_t offset)
{
    struct mapping mapping = {mapped, 0};
    struct lead_in_search search = {1, is_mapped, &mapping};
    struct lead_in_graph fresh = {0}, used = {0};
    lead_in_graph_build(&fresh, code, is_arm64);
    lead_in_graph_build(&used, code, is_arm64);
    for (uint32_t other = 0; other < code.size; other++)
        lead_in_find(&used, search, other);
    int found = lead_in_find(&fresh, search, offset) ? (int)mapping.found : -1;
    assert_int_equal(lead_in_find(&used, search, offset) ? (int)mapping.found : -1, found);
    lead_in_graph_free(&fresh);
    lead_in_graph_free(&used);
    return found;
}

TEST(code_is_led_into_by_its_jump_and_not_by_what_lies_before_it)
{
    /* 0: jmp 6; 2: nop; 3: inc eax; 5: ret; 6: jmp 3; 8: inc eax */
    struct span x86 = BYTES("\xeb\x04\x90\xff\xc0\xc3\xeb\xfb\xff\xc0");
    assert_int_equal(lead_in_of(x86, false, 1 << 0 | 1 << 6, 5), 6);
    assert_int_equal(lead_in_of(x86, false, 1 << 0, 4), 0);
    assert_int_equal(lead_in_of(x86, false, 1 << 5, 9), 5); /* nothing leads to it */
    assert_int_equal(lead_in_of(x86, false, 0, 5), -1);
    assert_int_equal(lead_in_of(x86, false, UINT32_MAX, 10), -1);
    /* 0: b 12; 4: add; 8: ret; 12: b 4 */
    struct span arm64 = BYTES("\x03\0\0\x14\0\x04\0\x91\xc0\x03\x5f\xd6\xfe\xff\xff\x17");
    assert_int_equal(lead_in_of(arm64, true, 1 << 0 | 1 << 12, 8), 12);
}

TEST(a_statement_ends_at_its_first_call_store_or_branch)
{
    /* 0: ldc.i4 0x28282828; stloc.0; 6: ldloc.0; call; pop; 13: ldloc.0; ldarg.0; blt.s 6 */
    struct span code = BYTES("\x20\x28\x28\x28\x28\x0a\x06\x28\1\0\0\6\x26\x06\x02\x32\xf5");
    assert_false(il_statement_at(code, 0).has_call || il_statement_at(code, 0).ends_loop);
    assert_true(il_statement_at(code, 6).has_call);
    assert_true(il_statement_at(code, 13).ends_loop);
    assert_int_equal(il_statement_at(code, 13).loop_start, 6);
    assert_false(il_statement_at(span_head(code, 16), 13).ends_loop);
    assert_false(il_statement_at(code, UINT32_MAX).has_call);
}
