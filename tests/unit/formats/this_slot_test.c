#include "formats/machine_code/this_slot.h"
#include "tests/unit/unit.h"

static void assert_slot(struct span code, bool is_arm64, int words, unsigned stored)
{
    struct this_slot slot = this_slot_find(code, is_arm64);
    assert_int_equal(slot.words, words);
    assert_int_equal(slot.stored, stored);
}

TEST(x86_prologues_store_this_near_or_far)
{
    /* push rbp; sub rsp, 0x40; lea rbp, [rsp+0x40]; mov [rbp-0x10], rdi */
    assert_slot(BYTES("\x55\x48\x83\xec\x40\x48\x8d\x6c\x24\x40\x48\x89\x7d\xf0"), false, -2, 14);
    assert_slot(BYTES("\x55\x48\x89\xbd\x00\xff\xff\xff"), false, -32, 8);
    assert_slot(BYTES("\x55\x48\x89\xbd\x00\xff"), false, 0, 0);
    assert_slot(BYTES("\x55\x48\x89\x75\xf0"), false, 0, 0);     /* rsi */
    assert_slot(BYTES("\x53\x50\x48\x89\x7d\xf0"), false, 0, 0); /* no frame pointer */
}

TEST(arm64_prologues_store_this_alone_or_in_a_pair)
{
    assert_slot(BYTES("\xfd\x03\x00\x91\xa0\x0f\x00\xf9"), true, 3, 8); /* str x0, [x29, #24] */
    assert_slot(BYTES("\xa0\x83\x1e\xf8"), true, -3, 4);                /* stur x0, [x29, #-24] */
    assert_slot(BYTES("\xa0\x07\x01\xa9"), true, 2, 4);                 /* stp x0, x1, [x29, #16] */
    assert_slot(BYTES("\xa1\x03\x01\xa9"), true, 3, 4);                 /* stp x1, x0, [x29, #16] */
    assert_slot(BYTES("\xa1\x0f\x00\xf9"), true, 0, 0);                 /* str x1 */
    assert_slot(BYTES("\x01\x00\x00\x94\xa0\x0f\x00\xf9"), true, 0, 0); /* after a call */
}

TEST(replacements_on_the_stack_are_known_by_their_start)
{
    assert_true(this_slot_is_inherited(BYTES("\x48\x8b\x45\x00\x50\x48\x83\xec")));
    assert_true(this_slot_is_inherited(BYTES("\x50\x48\x8b\x45\x00\x50")));
    assert_false(this_slot_is_inherited(BYTES("\x55\x48\x8b\x45\x00\x50")));
}
