/* Orders of good and bad tries that a real GC does not give on demand. */
#include "runtimes/coreclr/heap/heap_reading.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

enum {
    OBJECTS = 1000,
    FEW = 10,
    COMPACTED = -1,
    UNREADABLE = -2,
    NO_ROOM = -3,
};

struct script {
    int lost[3]; /* references, or what goes wrong */
    uint64_t tries;
};

/* Its only type has the number of the try for a handle. */
static bool scripted_try(struct heap_reading *reading, const struct static_fields *statics,
                         bool may_give_up)
{
    (void)statics;
    struct script *script = reading->query->context;
    struct heap_answer *answer = &reading->query->answer;
    assert_in_range(script->tries, 0, COUNT_OF(script->lost) - 1);
    int lost = script->lost[script->tries++];
    struct heap_type *type = calloc(1, sizeof(*type));
    if (!type || !VECTOR_PUSH(&reading->types.all, type))
        abort();
    type->handle = script->tries;
    type->counted[0].objects = OBJECTS;
    answer->lost_references = lost > 0 ? (uint64_t)lost : 0;
    answer->gap = lost == COMPACTED ? HOLDERS_MOVED
                  : lost == NO_ROOM ? HOLDERS_TOO_LARGE
                                    : HOLDERS_FOUND;
    return lost != UNREADABLE && (lost != COMPACTED || !may_give_up);
}

TEST(a_later_try_never_spoils_a_census)
{
    static const struct {
        int lost[3];
        unsigned tries, kept;
        enum holders_gap gap;
        bool lost_many;
    } cases[] = {
        {{FEW}, 1, 1, HOLDERS_FOUND, false},
        {{FEW + 1, FEW}, 2, 2, HOLDERS_FOUND, false},
        {{500, COMPACTED, 0}, 3, 3, HOLDERS_FOUND, false},
        {{500, 200, 300}, 3, 2, HOLDERS_FOUND, true},
        {{500, 400, 300}, 3, 3, HOLDERS_FOUND, true},
        {{500, COMPACTED, COMPACTED}, 3, 1, HOLDERS_FOUND, true},
        {{500, UNREADABLE, UNREADABLE}, 3, 1, HOLDERS_FOUND, true},
        {{500, NO_ROOM}, 2, 1, HOLDERS_FOUND, true},
        {{NO_ROOM}, 1, 1, HOLDERS_TOO_LARGE, false},
        {{COMPACTED, COMPACTED, COMPACTED}, 3, 3, HOLDERS_MOVED, false},
        {{UNREADABLE, UNREADABLE, UNREADABLE}, 3, 0, HOLDERS_FOUND, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct script script = {{cases[i].lost[0], cases[i].lost[1], cases[i].lost[2]}, 0};
        struct heap_query query = {.context = &script};
        struct heap_reading reading = {.query = &query};
        bool is_taken = heap_keep_best_try(&reading, NULL, scripted_try);
        assert_int_equal(script.tries, cases[i].tries);
        assert_int_equal(is_taken ? heap_types_at(&reading.types, 1)->handle : 0, cases[i].kept);
        assert_int_equal(query.answer.gap, cases[i].gap);
        assert_int_equal(query.answer.lost_many, cases[i].lost_many);
        if (query.answer.lost_many)
            assert_int_equal(query.answer.lost_references, cases[i].lost[cases[i].kept - 1]);
        heap_reading_free(&reading);
    }
}
