#include "formats/machine_code/probe_place.h"
#include "formats/machine_code/references.h"
#include "runtimes/coreclr/stubs.h"
#include "tests/unit/unit.h"

/* cmp dword [rip + 0x79ef1], 0 */
#define COMPARISON "\x83\x3d\xf1\x9e\x07\x00\x00"

TEST(a_probe_passes_only_what_changes_no_argument)
{
    assert_int_equal(probe_place_find(BYTES(COMPARISON "\x74\x01\x90\xc3")), 7);
    assert_int_equal(probe_place_find(BYTES(COMPARISON "\x0f\x84\x01\x00\x00\x00\x90\xc3")), 7);
    assert_int_equal(probe_place_find(BYTES("\x48\x85\xf6\x74\x01\x90\xc3")), 3); /* test */
    assert_int_equal(probe_place_find(BYTES("\xf3\x0f\x1e\xfa\x55\x5d\xc3")), 4); /* endbr64 */
    assert_int_equal(probe_place_find(BYTES("\x55" COMPARISON "\x74\x01")), 0);
    assert_int_equal(probe_place_find(BYTES("\x48\x89\xf7\x55\xc3")), 0);                 /* mov */
    assert_int_equal(probe_place_find(BYTES("\x83\x05\xf1\x9e\x07\x00\x01\x74\x00")), 0); /* add */
    assert_int_equal(probe_place_find(BYTES(COMPARISON "\x48\x89\xf7\x74\x00")), 0);
    assert_int_equal(probe_place_find(BYTES(COMPARISON)), 0);
}

TEST(a_probe_stays_out_of_a_loop)
{
    /* 7: je 13; dec edi; jmp 7; 13: ret */
    assert_int_equal(probe_place_find(BYTES(COMPARISON "\x74\x04\xff\xcf\xeb\xfa\xc3")), 0);
}

struct quick_check {
    const struct elf_image *image;
    const struct fde *function;
    size_t count;
};

static void check_quick_test(uint64_t target, enum reference_kind kind, void *context)
{
    (void)kind;
    struct quick_check *check = context;
    assert_true(references_may_reach(check->image, check->function, target, 1));
    assert_true(references_may_reach(check->image, check->function, target - 999, 1000));
    check->count++;
}

TEST(the_quick_test_for_references_misses_none_and_refuses_most)
{
    char code[4096];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof(code); i++)
        code[i] = (char)unit_random(&seed);
    /* lea rax, [x]; mov eax, [rax + 0xf8] */
    memcpy(code + 100, "\x48\x8d\x05\x00\x10\x00\x00\x8b\x40\xf8", sizeof("0123456789"));
    struct elf_segment segment = {.address = 0x5000, .file_size = sizeof(code)};
    struct elf_image image = {
        .bytes = SPAN_OF(code), .machine = EM_X86_64, .segments = {&segment, 1, 1}};
    struct quick_check check = {&image, NULL, 0};
    for (uint64_t start = 0; start < sizeof(code); start += 13) {
        struct fde function = {.start = 0x5000 + start, .size = 5 + start % 70};
        check.function = &function;
        references_visit(&image, &function, check_quick_test, &check);
        if (start + 100 < sizeof(code))
            assert_false(references_may_reach(&image, &function, 0x900000, 8));
    }
    assert_true(check.count > 100);
}

static bool read_page(void *page, uint64_t address, void *to, size_t size)
{
    memcpy(to, (char *)page + address % 4096, size);
    return true;
}

static void assert_stub(struct span code, const char *kind)
{
    char page[4096] = {0};
    struct clr clr = {.memory = {read_page, page}};
    memcpy(page + 64, code.data, code.size);
    for (size_t offset = 0; offset < code.size; offset++)
        assert_string_equal(stub_kind_at(&clr, 0x7040 + offset), kind);
    struct id_map stubs = {0};
    loose_stubs_add(&stubs, &clr, 0x7040, kind);
    assert_ptr_equal(loose_stubs_find(&stubs, &clr, 0x7040), kind);
    page[70] ^= 1;
    assert_null(loose_stubs_find(&stubs, &clr, 0x7040));
    id_map_free(&stubs);
}

/* As .NET 10 had them in a web service. */
TEST(stubs_of_delegates_and_generics_are_named_while_they_are_there)
{
    assert_stub(BYTES("\x48\x8b\xc4\x49\x89\xfb\x48\x89\xf7\x4d\x8b\x53\x20\x49\x83\xc3\x20"
                      "\x41\xff\xe2"),
                "delegate shuffle");
    assert_stub(BYTES("\x48\x89\xf2\x48\xbe\x10\xcf\xc4\x80\x4c\x7f\x00\x00\x48\xb8\xe8\x32"
                      "\xc2\x80\x4c\x7f\x00\x00\xff\xe0"),
                "instantiating");
}
