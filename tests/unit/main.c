#include "tests/unit/unit.h"

#include <stdlib.h>

static struct CMUnitTest tests[512];
static size_t test_count;

void unit_register(const char *name, CMUnitTestFunction function)
{
    if (test_count == COUNT_OF(tests))
        abort();
    tests[test_count++] = (struct CMUnitTest){.name = name, .test_func = function};
}

void assert_span_at(struct span span, const char *text, const char *file, int line)
{
    SCOPED_BUFFER(copy);
    buffer_add(&copy, span);
    _assert_string_equal(buffer_text(&copy), text, file, line);
}

uint64_t unit_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return *seed >> 33;
}

int main(void)
{
    return _cmocka_run_group_tests("unit", tests, test_count, NULL, NULL) != 0;
}
