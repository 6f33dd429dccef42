#include "runtimes/mono/mono_code.h"
#include "runtimes/mono/mono_launch.h"
#include "runtimes/mono/mono_name.h"
#include "tests/unit/fake_stack.h"

static void assert_method(const char *mono, const char *csharp)
{
    SCOPED_BUFFER(name);
    mono_name_add_method(&name, span_from(mono));
    assert_string_equal(buffer_text(&name), csharp);
}

TEST(mono_methods_are_spelled_as_csharp)
{
    assert_method("string:Concat (object[],single&,uintptr*)",
                  "System.String.Concat(object[], ref float, nuint*)");
    assert_method("A.Map`2<int, T_REF> A.B`1<T_REF>:Get<K_REF, uint16> (A.Map`2<int, T_REF>)",
                  "A.B<__Canon>.Get<__Canon, ushort>(A.Map<int, __Canon>)");
    assert_method("A.B:System.IEquatable<int>.Equals (A.MY_REF)",
                  "A.B.System.IEquatable<int>.Equals(A.MY_REF)");
    assert_method("bool A.B/<single>d__1:MoveNext ()", "A.B.single() [iterator]");
    assert_method("A.B`2/C`1:D (K)", "A.B<__Canon, __Canon>.C<__Canon>.D(K)");
    assert_method("void A.B:<Main> (string[])", "A.B.<Main>(string[])");
    assert_method("(wrapper dynamic-method) int object:lambda_method (int)",
                  "lambda_method(int) [dynamic]");
    assert_method("(wrapper alloc) object:AllocSmall (intptr)",
                  "stub: alloc System.Object.AllocSmall(nint)");
    assert_method("(null)", "stub: trampoline");
    assert_method("generic_trampoline_jit", "stub: generic_trampoline_jit");
}

TEST(names_that_mcs_makes_are_seen_through)
{
    assert_method("int A.B:<Total>m__1 (int)", "A.B.Total() [lambda 1]");
    assert_method("int A.B/<Total>c__AnonStorey2:<>m__0 (int)", "A.B.Total() [lambda 0]");
    assert_method("void A.B/<Pay>c__async0:MoveNext ()", "A.B.Pay() [async]");
    assert_method("bool A.B/<Items>c__Iterator1:MoveNext ()", "A.B.Items() [iterator]");
}

TEST(cut_mono_names_are_harmless)
{
    struct span text = span_from("(wrapper x) A`1<int> A.B`1/<C>d__0<T_REF>:D<int[,]> (int&,A<B>)");
    for (size_t size = 0; size < text.size; size++) {
        SCOPED_BUFFER(name);
        mono_name_add_method(&name, span_head(text, size));
        assert_true(name.size || !size);
        mono_name_add_method(&name, span_after(text, size));
        mono_name_add_type(&name, span_after(text, size));
    }
}

TEST(sequence_points_may_step_backwards)
{
    /* IL 0 at 4, IL 9 at 40, IL 3 at 20. */
    struct span map = BYTES("\0\x00\x08\x12\x48\x0b\x27");
    uint32_t il = 99;
    assert_false(mono_il_offset(map, 3, &il));
    assert_true(mono_il_offset(map, 19, &il) && il == 0);
    assert_true(mono_il_offset(map, 39, &il) && il == 3);
    assert_true(mono_il_offset(map, 40, &il) && il == 9);
}

static struct unwinder in_mono(struct span code, uint64_t offset, uint64_t sp, bool is_interrupted)
{
    clear_memory();
    put(CODE, BYTES("\x48\x83\xec\x78")); /* another method */
    put(CODE + 0x40, code);
    put(CALLER - 5, BYTES("\xe8"));
    return (struct unwinder){.pc = CODE + 0x40 + offset,
                             .sp = sp,
                             .bp = 7,
                             .interrupted = is_interrupted,
                             .process.has_frameless_jit = true};
}

TEST(mono_frames_without_a_frame_pointer)
{
    /* sub rsp, 24; mov [rsp], rbx; mov [rsp + 8], rbp */
    struct span code = BYTES("\x48\x83\xec\x18\x48\x89\x1c\x24\x48\x89\x6c\x24\x08");
    const struct {
        uint64_t offset, sp, bp;
    } cases[] = {{0, STACK + 24, 7}, {8, STACK, 7}, {13, STACK, 0x1234}, {0x300, STACK, 0x1234}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct unwinder u = in_mono(code, cases[i].offset, cases[i].sp, true);
        put_word(STACK + 8, 0x1234);
        put_word(STACK + 24, CALLER);
        assert_in_caller(&u, STACK + 32, cases[i].bp);
    }
}

TEST(mono_call_of_a_finally_block_is_no_prologue)
{
    struct unwinder u = in_mono(BYTES("\x55\x48\x8b\xec"), 0x30, STACK, false);
    put(CODE + 0x50, BYTES("\x48\x83\xec\x08\xe8\0\0\0\0\x48\x83\xc4\x08"));
    u.bp = STACK + 64;
    put_word(STACK + 64, 0x1234);
    put_word(STACK + 72, CALLER);
    assert_in_caller(&u, STACK + 80, 0x1234);
}

TEST(mono_frame_that_leads_to_no_call_ends_the_stack)
{
    struct unwinder u = in_mono(BYTES("\x48\x83\xec\x18"), 0x20, STACK, false);
    put_word(STACK + 24, CALLER + 0x40);
    assert_int_equal(unwind_step(&u), UNWIND_LOST);
}

TEST(a_mono_application_is_the_first_argument_that_is_no_option)
{
    assert_span(mono_application_name(BYTES("mono\0--debug\0/a/Kiosk.exe\0b.exe\0")), "Kiosk");
    assert_span(mono_application_name(BYTES("mono\0--config\0x.exe\0-O=all\0A.dll\0")), "A");
    assert_span(mono_application_name(BYTES("cli\0login\0secret.exe\0")), "");
}
