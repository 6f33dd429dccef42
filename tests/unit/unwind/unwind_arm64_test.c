/* The arm64 unwinder's own source, run over made-up memory. */
#define __TARGET_ARCH_arm64
#include "tests/unit/fake_stack.h"

static struct unwinder start(uint64_t pc, uint64_t bp, uint64_t link)
{
    clear_memory();
    return (struct unwinder){.pc = pc,
                             .sp = STACK,
                             .bp = bp,
                             .registers = {link},
                             .start_stack = 1ULL << 47,
                             .interrupted = true,
                             .process = {0, 1}};
}

TEST(every_instruction_of_an_arm64_method_finds_its_caller)
{
    const uint32_t code[] = {
        0xa9be7bfd, /* stp x29, x30, [sp, #-32]! */
        0x910003fd, /* mov x29, sp */
        0xd63f0020, /* blr x1 */
        0xa8c27bfd, /* ldp x29, x30, [sp], #32 */
        0xd65f03c0, /* ret */
    };
    for (size_t i = 0; i < COUNT_OF(code); i++) {
        bool has_frame = i == 2 || i == 3;
        struct unwinder u =
            start(CODE + 4 * i, has_frame ? STACK : STACK + 0x100, has_frame ? CODE : CALLER);
        put(CODE, SPAN_OF(code));
        put_word(STACK, STACK + 0x100);
        put_word(STACK + 8, CALLER);
        assert_in_caller(&u, has_frame ? STACK + 16 : STACK, STACK + 0x100);
    }
}

TEST(a_row_recovers_the_stack_pointer_after_a_frame_record)
{
    struct unwinder u = start(TABLE_CODE + 4, STACK + 0x40, 0);
    u.interrupted = false;
    u.sp_is_vague = true;
    pages[1].rows[0] = (struct unwind_row){
        .kind = UNWIND_REGISTER, .base = REGISTER_SP, .offset = 6, .bp_slot = 6, .return_slot = 5};
    put_word(STACK + 0x40, 9);
    put_word(STACK + 0x48, 0x0035000000000000 | CALLER); /* signed */
    assert_in_caller(&u, STACK + 0x70, 9);
}

TEST(only_an_interrupted_function_returns_through_the_link_register)
{
    struct unwinder u = start(TABLE_CODE + 4, 9, TABLE_CODE + 8);
    pages[1].rows[0] = (struct unwind_row){.kind = UNWIND_REGISTER, .base = REGISTER_SP};
    assert_int_equal(unwind_step(&u), UNWIND_GOES_ON);
    assert_int_equal(u.pc, TABLE_CODE + 8);
    assert_int_equal(unwind_step(&u), UNWIND_LOST);
}

TEST(a_derived_arm64_row_must_lead_to_a_call)
{
    const uint32_t before[] = {0x94000001 /* bl */, 0xd63f0020 /* blr x1 */, 0x14000001 /* b */};
    for (size_t i = 0; i < COUNT_OF(before); i++) {
        struct unwinder u = start(TABLE_CODE + 4, 9, CALLER);
        pages[1].rows[0] =
            (struct unwind_row){.kind = UNWIND_REGISTER, .base = REGISTER_SP, .is_derived = true};
        put(CALLER - 4, SPAN_OF(before[i]));
        assert_int_equal(unwind_step(&u), i < 2 ? UNWIND_GOES_ON : UNWIND_LOST);
    }
}

TEST(a_return_address_of_zero_is_the_start_only_at_the_top_of_the_stack)
{
    for (uint64_t above = 0; above <= 16; above += 16) {
        struct unwinder u = start(TABLE_CODE + 4, 0, CALLER);
        u.start_stack = STACK + 16 + above;
        pages[1].rows[0] = (struct unwind_row){
            .kind = UNWIND_REGISTER, .base = REGISTER_SP, .offset = 2, .return_slot = 2};
        assert_int_equal(unwind_step(&u), above ? UNWIND_LOST : UNWIND_COMPLETE);
    }
}
