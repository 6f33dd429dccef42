#include "formats/csharp/method_name.h"
#include "formats/csharp/type_name.h"
#include "formats/elf/demangle.h"
#include "tests/unit/unit.h"

/* Each name in C#, then as the runtime and crossgen2 wrote it. */
static const char *const methods[][3] = {
    {"Shop.Cart.Total(int, string)", "int32 [W] Shop.Cart::Total(int32,string)[QuickJitted]",
     "System.Int32 Shop.Cart::Total(System.Int32, System.String)"},
    {"Shop.Cart..ctor(int)", "instance void [W] Shop.Cart::.ctor(int32)[OptimizedTier1OSR]",
     "Shop.Cart::.ctor(System.Int32)"},
    {"Shop.Box<__Canon>.Set(__Canon, System.Collections.Generic.List<__Canon>, ref __Canon, "
     "__Canon[])",
     "instance void [W] Shop.Box`1[System.__Canon]::Set(!0,class "
     "[System.Collections]System.Collections.Generic.List`1<!0>,!0&,!0[])[QuickJitted]",
     "Shop.Box`1[System.__Canon]::Set(System.__Canon, "
     "System.Collections.Generic.List`1[System.__Canon], System.__Canon&, System.__Canon[])"},
    {"Shop.Box<Shop.Money>.In<long>.Two(Shop.Money, long)",
     "int32 [W] Shop.Box`1+In`1[Shop.Money,System.Int64]::Two(!0,!1)",
     "System.Int32 Shop.Box`1+In`1[Shop.Money, System.Int64]::Two(Shop.Money, System.Int64)"},
    {"Shop.Order.Line<int>.Deep.Go(int)",
     "instance void [W] Shop.Order+Line`1+Deep[System.Int32]::Go(!0)[QuickJitted]",
     "Shop.Order+Line`1+Deep[System.Int32]::Go(System.Int32)"},
    {"C.F(nint, nuint, decimal, int[,], int*, int?, int[][,])",
     "void [W] C::F(native int,native uint,valuetype "
     "[System.Runtime]System.Decimal,int32[0...,0...],int32*,valuetype "
     "[System.Runtime]System.Nullable`1<int32>,int32[0...,0...][])",
     "C::F(System.IntPtr, System.UIntPtr, System.Decimal, System.Int32[,], System.Int32*, "
     "System.Nullable`1[System.Int32], System.Int32[,][])"},
    {"C.F(D<string, int>.E, delegate*<int, void>, ref M)",
     "void [W] C::F(valuetype [S]D`2/E<string,int32>,method void *(int32),valuetype M& "
     "modreq([S]System.InAttribute))",
     "C::F(D`2+E[System.String, System.Int32], System.Void (System.Int32), M&)"},
    {"C.I<System.Int32>.Compare(int)",
     "instance int32 [W] C::I<System.Int32>.Compare(int32)[QuickJitted]",
     "System.Int32 C::I<System.Int32>.Compare(System.Int32)"},
    {"Shop.Cart.Pay() [async]", "instance void [W] Shop.Cart+<Pay>d__8::MoveNext()[QuickJitted]",
     "Shop.Cart+<Pay>d__8::MoveNext()"},
    {"Shop.Cart.Items<int>() [iterator]",
     "instance bool [W] Shop.Cart+<Items>d__9`1[System.Int32]::MoveNext()",
     "System.Boolean Shop.Cart+<Items>d__9`1[System.Int32]::MoveNext()"},
    {"Shop.Cart.Items() [state machine: System.IDisposable.Dispose]",
     "instance void [W] Shop.Cart+<Items>d__9::System.IDisposable.Dispose()",
     "Shop.Cart+<Items>d__9::System.IDisposable.Dispose()"},
    {"Shop.Cart.Pay() [lambda 1]", "instance int32 [W] Shop.Cart+<>c::<Pay>b__8_1(int32)",
     "System.Int32 Shop.Cart+<>c__DisplayClass8_0::<Pay>b__1(System.Int32)"},
    {"Shop.Cart.Pay() [lambda 0] [async]",
     "instance void [W] Shop.Cart+<>c+<<Pay>b__8_0>d::MoveNext()",
     "Shop.Cart+<>c+<<Pay>b__8_0>d::MoveNext()"},
    {"Shop.Cart.Pay.Tax(int)",
     "int32 [W] Shop.Cart::<Pay>g__Tax|8_0(int32,valuetype Shop.Cart/<>c__DisplayClass8_0&)",
     "System.Int32 Shop.Cart::<Pay>g__Tax|8_0(System.Int32, Shop.Cart+<>c__DisplayClass8_0&)"},
    {"Program.Main(string[])", "void [W] Program::<Main>$(string[])",
     "Program::<Main>$(System.String[])"},
    {"Program.Main() [async]", "instance void [W] Program+<<Main>$>d__0::MoveNext()",
     "Program+<<Main>$>d__0::MoveNext()"},
    {"C.I<K,V>.Get() [iterator]", "instance bool [W] C+<I<K\\,V>-Get>d__5::MoveNext()",
     "System.Boolean C+<I<K,V>-Get>d__5::MoveNext()"},
    {"Scan(R.Runner, System.ReadOnlySpan<char>) [dynamic]",
     "void [Anonymously Hosted DynamicMethods Assembly] dynamicClass::Scan(R.Runner /* MT: 0x7f12 "
     "*/,System.ReadOnlySpan`1 /* MT: 0x7f13 */<char>)[Optimized]"},
    {"stub: IL_STUB_PInvoke", "bool [System.Console] dynamicClass::IL_STUB_PInvoke()[Optimized]"},
    {"stub: UnboxingStub", "stub<12> Link<UnboxingStub>", "stub Link<UnboxingStub>"},
    {"C.Id(!!0)", "!!0 [W] C::Id(!!0)[QuickJitted]"},
    {"neither style(", "neither style("},
};

TEST(methods_have_one_name_whichever_source)
{
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        for (size_t source = 1; source < 3 && methods[i][source]; source++) {
            struct method_name name;
            method_name_read(span_from(methods[i][source]), &name);
            assert_span(buffer_span(&name.csharp), methods[i][0]);
            buffer_free(&name.csharp);
        }
    }
}

TEST(system_name_has_no_tier)
{
    struct method_name name;
    method_name_read(BYTES("class [S]T[] [My App] C::F(int32[])[OptimizedTier1]"), &name);
    assert_span(name.system_name, "class [S]T[] [My App] C::F(int32[])");
    assert_span(name.assembly, "My App");
    buffer_free(&name.csharp);
}

TEST(damaged_method_names_still_get_a_name)
{
    uint64_t seed = 7;
    for (int round = 0; round < 30000; round++) {
        char text[400] = {0};
        const char *whole = methods[unit_random(&seed) % COUNT_OF(methods)][1];
        memcpy(text, whole, strnlen(whole, sizeof(text) - 1));
        text[unit_random(&seed) % strlen(text)] = "<>[](),!`\\+ :&"[unit_random(&seed) % 14];
        struct method_name name;
        method_name_read(span_head(span_from(text), 1 + unit_random(&seed) % 400), &name);
        assert_true(name.csharp.size > 0 || span_starts_with(span_from(text), "stub"));
        buffer_free(&name.csharp);
    }
}

TEST(allocated_types_are_spelled_as_in_csharp)
{
    static const char *const types[][2] = {
        {"System.Byte[]", "byte[]"},
        {"Entry[System.String,System.Int32][]", "Entry<string, int>[]"},
        {"System.Collections.Generic.List`1[Shop.Order]",
         "System.Collections.Generic.List<Shop.Order>"},
        {"<>c__DisplayClass1_0", "<>c__DisplayClass1_0"},
        {"List`1[cut", "List`1[cut"},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        SCOPED_BUFFER(out);
        type_name_add_csharp(&out, span_from(types[i][0]));
        assert_span(buffer_span(&out), types[i][1]);
    }
}

TEST(nesting_is_bounded)
{
    SCOPED_BUFFER(name);
    SCOPED_BUFFER(out);
    for (int i = 0; i < 100000; i++)
        buffer_add_text(&name, "A`1[");
    type_name_add_csharp(&out, buffer_span(&name));
    assert_true(span_equals(buffer_span(&out), buffer_span(&name)));
}

TEST(native_symbols_are_demangled)
{
    static const char *const symbols[][2] = {
        {"_ZN3WKS7gc_heap10mark_phaseEi", "WKS::gc_heap::mark_phase(int)"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_RNvCs1234_7mycrate3foo", "mycrate::foo"},
        {"_start", "_start"},
        {"_ZN3cut", "_ZN3cut"},
    };
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        SCOPED_BUFFER(out);
        demangle_add(&out, symbols[i][0]);
        assert_span(buffer_span(&out), symbols[i][1]);
    }
}
