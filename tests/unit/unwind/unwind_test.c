/* The x86-64 unwinder's own source, run over made-up memory. */
#include "tests/unit/fake_stack.h"

static struct unwinder start(uint64_t pc, uint64_t sp, uint64_t bp)
{
    clear_memory();
    put(CALLER - 5, BYTES("\xe8\0\0\0\0"));
    return (struct unwinder){.pc = pc, .sp = sp, .bp = bp, .interrupted = true, .process = {0, 1}};
}

TEST(every_instruction_of_a_jitted_method_finds_its_caller)
{
    const uint64_t entry_sp = STACK + 0x108, own_bp = entry_sp - 8, caller_bp = STACK + 0x200;
    const struct {
        uint64_t offset, pushed, bp;
    } steps[] = {
        {0, 0, caller_bp},   /* push rbp */
        {1, 8, caller_bp},   /* push r15 */
        {3, 16, caller_bp},  /* push rbx */
        {4, 24, caller_bp},  /* sub rsp, 0x10 */
        {8, 40, caller_bp},  /* vzeroupper */
        {11, 40, caller_bp}, /* lea rbp, [rsp + 0x20] */
        {16, 40, own_bp},    /* add rsp, 0x10 */
        {20, 24, own_bp},    /* pop rbx */
        {21, 16, own_bp},    /* pop r15 */
        {23, 8, own_bp},     /* pop rbp */
        {24, 0, caller_bp},  /* ret */
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        struct unwinder u = start(CODE + steps[i].offset, entry_sp - steps[i].pushed, steps[i].bp);
        put(CODE, BYTES("\x55\x41\x57\x53\x48\x83\xec\x10\xc5\xf8\x77\x48\x8d\x6c\x24\x20\x48\x83"
                        "\xc4\x10\x5b\x41\x5f\x5d\xc3"));
        put_word(entry_sp, CALLER);
        put_word(own_bp, i ? caller_bp : 0);
        assert_in_caller(&u, entry_sp + 8, caller_bp);
    }
}

TEST(every_instruction_of_a_large_frames_prologue_finds_its_caller)
{
    const struct span calls[] = {BYTES("\xe8\0\0\0\0"), BYTES("\xff\x15\0\0\0\0")};
    const uint64_t entry_sp = STACK + 0x408, size = 0x200, caller_bp = STACK + 0x800;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        /* push rbp; lea r11, [rsp - size]; call; mov rsp, r11; lea rbp, [rsp + size] */
        const uint64_t after = 9 + calls[i].size, offsets[] = {0, 1, 9, after, after + 3};
        const uint64_t pushed[] = {0, 8, 8, 8, 8 + size};
        for (size_t j = 0; j < COUNT_OF(offsets); j++) {
            struct unwinder u = start(CODE + offsets[j], entry_sp - pushed[j], caller_bp);
            put(CODE, BYTES("\x55\x4c\x8d\x9c\x24\0\xfe\xff\xff"));
            put(CODE + 9, calls[i]);
            put(CODE + after, BYTES("\x49\x8b\xe3\x48\x8d\xac\x24\0\x02\0\0"));
            put_word(entry_sp, CALLER);
            put_word(entry_sp + size, CALLER); /* left by some other call */
            assert_in_caller(&u, entry_sp + 8, caller_bp);
        }
    }
}

TEST(a_frame_pointer_that_points_down_ends_the_walk)
{
    struct unwinder u = start(CODE, STACK + 0x100, STACK);
    assert_int_equal(unwind_step(&u), UNWIND_LOST);
    u = start(CODE, STACK, STACK + 0x100000);
    assert_int_equal(unwind_step(&u), UNWIND_UNREADABLE);
}

TEST(rows_restore_the_stack_and_frame_pointers)
{
    struct unwinder u = start(TABLE_CODE + 4, STACK, 1);
    pages[1].rows[0] = (struct unwind_row){
        .kind = UNWIND_REGISTER, .base = REGISTER_SP, .offset = 4, .bp_slot = 3, .return_slot = 1};
    put_word(STACK + 24, CALLER);
    put_word(STACK + 8, 77);
    assert_in_caller(&u, STACK + 32, 77);

    u = start(TABLE_CODE, STACK, 5);
    pages[1].rows[0] = (struct unwind_row){
        .kind = UNWIND_SAVED_SP, .base = REGISTER_SP, .offset = 1, .return_slot = 1};
    put_word(STACK + 8, STACK + 0x80);
    put_word(STACK + 0x80, CALLER);
    assert_in_caller(&u, STACK + 0x88, 5);

    u = start(TABLE_CODE, STACK, 5);
    pages[1].rows[0] = (struct unwind_row){.kind = UNWIND_OUTERMOST};
    assert_int_equal(unwind_step(&u), UNWIND_COMPLETE);
}

TEST(a_remembered_row_is_not_used_for_the_next_table_in_its_pages)
{
    struct recent_look_ups recent = {0};
    for (__u32 table = 1; table <= 4 << RECENT_BITS; table++) {
        struct unwinder u = start(TABLE_CODE + 4, STACK, 5);
        uint64_t words = 1 + table % 101;
        u.recent = recent;
        pages[0].mappings[0].table = table;
        pages[1].rows[0] = (struct unwind_row){
            .kind = UNWIND_REGISTER, .base = REGISTER_SP, .offset = (int)words, .return_slot = 1};
        put_word(STACK + words * 8 - 8, CALLER);
        assert_in_caller(&u, STACK + words * 8, 5);
        recent = u.recent;
    }
}

TEST(the_entry_of_an_osr_method_still_has_the_older_frame)
{
    static const uint64_t offsets[] = {0, 1, 5}, pushed[] = {0, 8, 8};
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        struct unwinder u = start(CODE + offsets[i], STACK + 0x110 - pushed[i], STACK + 0x180);
        /* push rax; mov rax, [rbp]; push rax; mov rbp, rsp */
        put(CODE, BYTES("\x50\x48\x8b\x45\0\x50\x48\x8b\xec"));
        put_word(STACK + 0x108, CALLER); /* in the Tier-0 code */
        put_word(STACK + 0x180, STACK + 0x200);
        put_word(STACK + 0x188, CALLER);
        assert_in_caller(&u, STACK + 0x190, STACK + 0x200);
    }
}

TEST(the_prologue_of_an_osr_method_still_has_the_older_frame)
{
    /* jg done; lea rdi, [rbp - 0x40]; mov esi, 9; call patchpoint; done: */
    const struct span check = BYTES("\x7f\x0e\x48\x8d\x7d\xc0\xbe\x09\0\0\0\xe8\0\0\0\0");
    struct unwinder u = start(CODE, STACK + 0xe0, STACK + 0x180);
    put(CODE, BYTES("\x48\x8d\x6c\x24\x20")); /* lea rbp, [rsp + 0x20] */
    put(CODE + 0x40, check);
    put_word(STACK + 0x100, STACK + 0x200);
    put_word(STACK + 0x108, CODE + 0x40 + check.size);
    put_word(STACK + 0x180, STACK + 0x200);
    put_word(STACK + 0x188, CALLER);
    assert_in_caller(&u, STACK + 0x190, STACK + 0x200);
}

TEST(the_epilogue_of_an_osr_method_has_passed_its_frame_pointer)
{
    static const uint64_t offsets[] = {0, 1, 3, 5, 7, 9};
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        struct unwinder u = start(CODE + offsets[i], STACK + 0x100 + i * 8, STACK + 0x40);
        /* pop rbx; pop r12; pop r13; pop r14; pop r15; pop rbp; ret */
        put(CODE, BYTES("\x5b\x41\x5c\x41\x5d\x41\x5e\x41\x5f\x5d\xc3"));
        put_word(STACK + 0x128, STACK + 0x200);
        put_word(STACK + 0x130, CALLER);
        assert_in_caller(&u, STACK + 0x138, STACK + 0x200);
    }
}

TEST(a_plt_entry_pushes_one_word)
{
    for (uint64_t offset = 6; offset <= 11; offset += 5) {
        struct unwinder u = start(TABLE_CODE + offset, STACK, 5);
        pages[1].rows[0] = (struct unwind_row){.kind = UNWIND_PLT};
        uint64_t slot = offset == 11 ? STACK + 8 : STACK;
        put_word(slot, CALLER);
        assert_in_caller(&u, slot + 8, 5);
    }
}

TEST(every_moment_of_a_push_under_a_uprobe_finds_the_caller)
{
    for (__u16 is_past = 0; is_past < 2; is_past++) {
        for (uint64_t pushed = 0; pushed <= 8; pushed += 8) {
            struct unwinder u = start(TABLE_CODE + is_past, STACK + 0x18 - pushed, 5);
            pages[1].rows[0] = (struct unwind_row){.kind = UNWIND_REGISTER,
                                                   .base = REGISTER_SP,
                                                   .offset = 1 + is_past,
                                                   .bp_slot = 2 * is_past,
                                                   .return_slot = 1};
            put(TABLE_CODE, BYTES("\xcc"));
            put_word(STACK + 0x10, pushed ? 5 : 0);
            put_word(STACK + 0x18, CALLER);
            assert_in_caller(&u, STACK + 0x20, 5);
        }
    }
}

TEST(a_derived_row_must_lead_to_a_call_or_a_signal)
{
    const uint64_t signal_return = CODE + 0x100, other = CODE + 0x200;
    const uint64_t targets[] = {CALLER, signal_return, other};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        struct unwinder u = start(TABLE_CODE + 4, STACK, 5);
        pages[1].rows[0] = (struct unwind_row){.kind = UNWIND_REGISTER,
                                               .base = REGISTER_SP,
                                               .is_derived = true,
                                               .offset = 1,
                                               .return_slot = 1};
        put(signal_return, BYTES("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"));
        put_word(STACK, targets[i]);
        assert_int_equal(unwind_step(&u), targets[i] == other ? UNWIND_LOST : UNWIND_GOES_ON);
    }
}

TEST(only_the_leaf_has_its_other_registers)
{
    for (__u32 depth = 0; depth < 2; depth++) {
        struct unwinder u = start(TABLE_CODE, STACK, 5);
        pages[1].rows[0] =
            (struct unwind_row){.kind = UNWIND_REGISTER, .base = 3, .offset = 1, .return_slot = 1};
        u.registers[3] = STACK + 0x40;
        u.depth = depth;
        put_word(STACK + 0x40, CALLER);
        assert_int_equal(unwind_step(&u), depth ? UNWIND_LOST : UNWIND_GOES_ON);
    }
}

TEST(a_method_that_calls_without_a_frame_keeps_its_caller)
{
    struct unwinder u = start(CODE, STACK, STACK + 0x200);
    u.interrupted = false;
    /* test eax, eax; jne done; call throw; int3; done: add rsp, 8; pop rbx; pop r15; ret */
    put(CODE, BYTES("\x85\xc0\x75\x06\xe8\0\0\0\0\xcc\x48\x83\xc4\x08\x5b\x41\x5f\xc3"));
    put_word(STACK + 24, CALLER);
    assert_in_caller(&u, STACK + 32, STACK + 0x200);
}

TEST(a_hijacked_return_address_costs_one_name)
{
    struct unwinder u = start(CODE, STACK, STACK + 0x10);
    put(CODE, BYTES("\x5d\xc3"));
    pages[0].mappings[0].hijacks = true;
    put_word(STACK + 0x10, STACK + 0x40);
    put_word(STACK + 0x18, TABLE_CODE + 0x100);
    put_word(STACK + 0x40, STACK + 0x80);
    put_word(STACK + 0x48, CALLER);
    assert_int_equal(unwind_step(&u), UNWIND_GOES_ON);
    assert_int_equal(unwind_frame_address(&u), HIJACKED_ADDRESS);
    assert_in_caller(&u, STACK + 0x50, STACK + 0x80);
}

TEST(a_made_up_frame_leads_to_the_instruction_that_faulted)
{
    struct unwinder u = start(TABLE_CODE + 4, STACK, 5);
    pages[0].mappings[0].hijacks = true;
    pages[1].rows[0] = (struct unwind_row){.kind = UNWIND_REGISTER,
                                           .base = REGISTER_SP,
                                           .offset = 19,
                                           .bp_slot = 19,
                                           .return_slot = 18};
    put_word(STACK, 77);
    put_word(STACK + 8, CALLER);
    assert_in_caller(&u, STACK + 152, 77);
    assert_int_equal(unwind_frame_address(&u), CALLER);
}

TEST(only_the_leaf_has_its_return_address_in_a_register)
{
    struct unwinder u = start(TABLE_CODE, STACK, 5);
    pages[1].rows[0] = (struct unwind_row){
        .kind = UNWIND_REGISTER, .base = REGISTER_SP, .return_slot = RETURN_IN_REGISTER + 5};
    u.registers[5] = CALLER;
    assert_in_caller(&u, STACK, 5);
    u.pc = TABLE_CODE + 1;
    assert_int_equal(unwind_step(&u), UNWIND_LOST);
}

TEST(a_method_whose_end_cannot_be_read_is_sized_from_its_start)
{
    const uint64_t method = CODE + sizeof(memory) - 32;
    struct unwinder u = start(method + 22, STACK, 1);
    u.interrupted = false;
    /* push rbx; sub rsp, 16; 12 bytes of nops; call; and nops up to the page's end */
    memset(memory + sizeof(memory) - 32, 0x90, 32);
    put(method, BYTES("\x53\x48\x83\xec\x10"));
    put(method + 17, BYTES("\xe8\0\0\0\0"));
    put_word(STACK + 24, CALLER);
    assert_in_caller(&u, STACK + 32, 1);
}

TEST(code_is_played_up_to_the_last_byte_of_its_page)
{
    const struct span endings[] = {
        BYTES("\x48\x39\x07\x0f\x85\0\0\0\0\xff\xe0"), /* a dispatch stub: cmp; jne; jmp rax */
        BYTES("\x8b\x47\x08\xc3"),                     /* mov eax, [rdi + 8]; ret */
        BYTES("\xc3"),
    };
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct unwinder u = start(CODE + sizeof(memory) - endings[i].size, STACK + 8, STACK + 0x80);
        put(u.pc, endings[i]);
        put_word(STACK + 8, CALLER);
        assert_in_caller(&u, STACK + 16, STACK + 0x80);
    }
}

TEST(a_jump_that_the_end_of_its_page_cuts_is_not_followed)
{
    struct unwinder u = start(CODE + sizeof(memory) - 4, STACK + 8, 1);
    __u64 code;
    put(u.pc, BYTES("\xe9\x01\x02\x03"));
    assert_false(unwind_read_code(u.pc, &code));
    put(u.pc - 1, BYTES("\xe9"));
    assert_true(unwind_read_code(u.pc - 1, &code));
    assert_int_equal(code, 0x030201e9e9);
}

TEST(a_frame_pointer_offset_that_the_end_of_its_page_cuts_is_not_used)
{
    const struct span settings[] = {BYTES("\x48\x8d\x6c\x24\x20"),
                                    BYTES("\x48\x8d\xac\x24\x20\x01\0\0")};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        for (size_t size = 4; size <= settings[i].size; size++) {
            __u64 address = CODE + sizeof(memory) - size, code;
            put(address, span_head(settings[i], size));
            assert_int_equal(unwind_read_code(address, &code), size == settings[i].size);
        }
    }
}

TEST(a_new_thread_has_no_caller_but_its_parent_has)
{
    const struct {
        struct span code;
        uint64_t offsets[3];
    } clones[] = {
        {BYTES("\x0f\x05\x48\x85\xc0\x7c\x18\x74\x01\xc3\x31\xed"), {2, 5, 7}}, /* glibc */
        {BYTES("\x0f\x05\x85\xc0\x75\x0f\x31\xed"), {2, 4, 6}},                 /* musl */
    };
    for (size_t i = 0; i < COUNT_OF(clones); i++) {
        for (size_t j = 0; j < COUNT_OF(clones[i].offsets); j++) {
            struct unwinder child = start(TABLE_CODE + clones[i].offsets[j], STACK + 8, 5);
            struct unwinder parent = child;
            parent.registers[0] = 1234;
            pages[1].rows[0] = (struct unwind_row){.kind = UNWIND_REGISTER,
                                                   .base = REGISTER_SP,
                                                   .offset = 1,
                                                   .return_slot = 1,
                                                   .is_derived = true};
            put(TABLE_CODE, clones[i].code);
            put_word(STACK + 8, CALLER);
            assert_int_equal(unwind_step(&child), UNWIND_COMPLETE);
            assert_in_caller(&parent, STACK + 16, 5);
        }
    }
}
