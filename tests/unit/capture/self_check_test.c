/* No real runtime hides who asks for its GCs, so this sign is tested on made-up profiles. */
#include "capture/self_check.h"
#include "tests/unit/unit.h"

static void add_induced(struct profile *profile, int pid, const char *root, int64_t count)
{
    struct profile_function function = {.name = profile_add_text(profile, root)};
    uint32_t location = profile_add_location(
        profile, (struct profile_location){.function = profile_add_function(profile, function)});
    struct profile_label labels[] = {
        {.key = profile_add_text(profile, "pid"), .number = pid},
        {.key = profile_add_text(profile, "process"), .text = profile_add_text(profile, "Shop")}};
    uint32_t sample = profile_add_sample(
        profile, (struct profile_sample){labels, COUNT_OF(labels), &location, 1});
    profile_values(profile, sample)[0] = count;
}

TEST(induced_gcs_without_a_trigger_are_told_for_their_own_process)
{
    static const struct {
        int64_t unseen, seen;
    } processes[] = {{0, 50}, {2, 0}, {3, 28}, {6, 2}};
    struct profile profile = {0};
    struct notes notes = {0};
    assert_true(profile_add_type(
        &profile, (struct profile_value_type){.name = profile_add_text(&profile, "induced_gcs")}));
    for (size_t i = 0; i < COUNT_OF(processes); i++) {
        add_induced(&profile, (int)i + 1, "[no trigger seen]", processes[i].unseen);
        add_induced(&profile, (int)i + 1, "Main", processes[i].seen);
    }
    self_check_run(&profile, &notes);
    assert_int_equal(intern_count(&notes.lines), 1);
    assert_true(span_starts_with(intern_get(&notes.lines, 1),
                                 "Shop (pid 4): 75% of its induced GCs have no caller"));
    notes_free(&notes);
    profile_free(&profile);
}
