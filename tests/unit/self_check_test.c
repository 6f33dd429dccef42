/* No real runtime hides who asks for its GCs, so this sign is tested on made-up profiles. */
#include "capture/self_check.h"
#include "tests/unit/unit.h"

static void add_induced(struct ledger *ledger, int pid, const char *root, int64_t count)
{
    struct profile *profile = ledger->profile;
    struct profile_function function = {.name = profile_add_text(profile, root)};
    struct profile_location location = {.function = profile_add_function(profile, function)};
    struct stack stack = {.location_count = 1,
                          .locations = {profile_add_location(profile, location)}};
    stack_add_number(&stack, profile, "pid", pid);
    stack_add_text(&stack, profile, "process", span_from("Shop"));
    assert_true(ledger_add(ledger, &stack, &(struct values){.of[COLUMN_INDUCED_GCS] = count}));
}

TEST(induced_gcs_without_a_trigger_are_told_for_their_own_process)
{
    static const struct {
        int64_t unseen, seen;
    } processes[] = {{0, 50}, {2, 0}, {3, 28}, {6, 2}};
    struct profile profile = {0};
    struct ledger ledger = {0};
    struct notes notes = {0};
    ledger_open(&ledger, &profile, &(struct capture_options){.events = 1 << EVENT_GC});
    for (size_t i = 0; i < COUNT_OF(processes); i++) {
        add_induced(&ledger, (int)i + 1, "[no trigger seen]", processes[i].unseen);
        add_induced(&ledger, (int)i + 1, "Main", processes[i].seen);
    }
    self_check_run(&ledger, &notes);
    assert_int_equal(intern_count(&notes.lines), 1);
    assert_true(span_starts_with(intern_get(&notes.lines, 1),
                                 "Shop (pid 4): 75% of its induced GCs have no caller"));
    notes_free(&notes);
    profile_free(&profile);
}
