#include "process/address_space.h"
#include "runtimes/dotnet_host.h"
#include "tests/unit/unit.h"

TEST(address_space_agrees_with_an_array_of_pages)
{
    struct address_space space = {0};
    uint64_t inodes[64] = {0}, offsets[64] = {0}, seed = 3;
    for (uint64_t inode = 1; inode < 3000; inode++) {
        uint64_t start = unit_random(&seed) % 56, end = start + 1 + unit_random(&seed) % 8;
        assert_true(address_space_add(
            &space, (struct mapping){
                        .start = start, .end = end, .offset = 100, .inode = inode, .path = "f"}));
        for (uint64_t page = start; page < end; page++) {
            inodes[page] = inode;
            offsets[page] = 100 + page - start;
        }
        for (uint64_t page = 0; page < COUNT_OF(inodes); page++) {
            const struct mapping *found = address_space_find(&space, page);
            assert_int_equal(found ? found->inode : 0, inodes[page]);
            assert_int_equal(found ? found->offset + page - found->start : 0, offsets[page]);
        }
    }
    address_space_free(&space);
}

TEST(maps_are_read_and_jit_memory_is_no_file)
{
    struct address_space space = {0};
    struct intern paths = {0};
    struct span text = BYTES("1000-2000 r--p 00000000 fe:01 7    /a\n"
                             "2000-3000 r-xp 00001000 fe:01 7    /my app/lib.so (deleted)\n"
                             "3000-4000 r-xs 00020000 00:01 9    /memfd:doublemapper (deleted)\n"
                             "4000-5000 rwxp 00000000 00:00 0 \n");
    assert_true(address_space_read(&space, text, true, &paths));
    assert_null(address_space_find(&space, 0x1000));
    assert_span(mapping_path(address_space_find(&space, 0x2000)), "/my app/lib.so");
    assert_true(mapping_is_file(address_space_find(&space, 0x2000)));
    assert_false(mapping_is_file(address_space_find(&space, 0x3000)));
    assert_false(mapping_is_file(address_space_find(&space, 0x4000)));
    assert_true(address_space_read(&space, text, true, &paths));
    assert_int_equal(space.replacements, 0);
    address_space_free(&space);
    intern_free(&paths);
}

TEST(application_name_comes_only_from_the_assembly)
{
    assert_span(dotnet_application_name(BYTES("dotnet\0/srv/Shop.Web.dll\0secret.dll\0")),
                "Shop.Web");
    assert_span(dotnet_application_name(BYTES("dotnet\0exec\0--depsfile\0x.dll\0App.dll\0")),
                "App");
    assert_span(dotnet_application_name(BYTES("dotnet\0test\0Other.dll\0")), "");
    assert_span(dotnet_application_name(BYTES("")), "");
}
