#include "base/message.h"
#include "kernel/unwind_pages.h"
#include "tests/unit/unit.h"

#include <sys/resource.h>

TEST(no_room_for_unwind_tables_has_its_true_cause)
{
    struct unwind_pages pages = {.outer = -1};
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max}), 0);
    bool has_grown = unwind_pages_grow(&pages);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_false(has_grown);
    assert_span(span_from(shortage_of(pages.error)), "too many open files; raise `ulimit -n`");

    pages.count = MAX_UNWIND_PAGES;
    assert_false(unwind_pages_grow(&pages));
    assert_null(shortage_of(pages.error));
}
