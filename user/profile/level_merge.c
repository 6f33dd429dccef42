#include "profile/level_merge.h"

#include "base/buffer.h"
#include "model/event_table.h"

/* Another tool's sample has no process, and is left to be added. */
static void add_identity(const struct profile *profile, struct profile_sample sample,
                         struct buffer *out)
{
    struct profile_label pid = profile_find_label(profile, sample, "pid");
    if (pid.key)
        buffer_printf(out, "%lld %s %s", (long long)pid.number,
                      profile_label_text(profile, sample, "container_id"),
                      profile_label_text(profile, sample, "process"));
}

static bool add_process(struct intern *processes, const struct profile *profile,
                        struct profile_sample sample)
{
    SCOPED_BUFFER(identity);
    add_identity(profile, sample, &identity);
    return !identity.failed && (!identity.size || intern_add(processes, buffer_span(&identity)));
}

static bool has_process(const struct intern *processes, const struct profile *profile,
                        uint32_t sample)
{
    SCOPED_BUFFER(identity);
    add_identity(profile, profile_sample(profile, sample), &identity);
    return identity.size && intern_find(processes, buffer_span(&identity));
}

static bool has_level(const struct profile *profile, uint32_t sample, const bool *is_level)
{
    for (size_t i = 0; i < profile->type_count; i++)
        if (is_level[i] && profile_values(profile, sample)[i])
            return true;
    return false;
}

/* One whose level has fallen to zero has only its vitals. */
static bool find_processes(struct intern *processes, const struct profile *profile,
                           const bool *is_level)
{
    bool has_memory = true;
    for (uint32_t id = 1; id <= intern_count(&profile->samples) && has_memory; id++)
        has_memory = !has_level(profile, id, is_level) ||
                     add_process(processes, profile, profile_sample(profile, id));
    VECTOR_FOR_EACH (vitals, &profile->vitals)
        has_memory = has_memory && add_process(processes, profile, vitals_subject(vitals));
    return has_memory;
}

static bool clear_outdated(struct profile *into, const bool *is_cleared,
                           const struct level_merge *merge)
{
    struct intern processes = {0};
    bool has_memory = find_processes(&processes, merge->from, merge->is_level);
    for (uint32_t id = 1; id <= intern_count(&into->samples) && has_memory; id++) {
        if (!has_level(into, id, is_cleared) || !has_process(&processes, into, id))
            continue;
        for (size_t i = 0; i < into->type_count; i++)
            if (is_cleared[i])
                profile_values(into, id)[i] = 0;
    }
    intern_free(&processes);
    return has_memory;
}

bool level_merge_open(struct level_merge *merge, struct profile *into, const struct profile *from,
                      const size_t *columns)
{
    bool is_level_there[MAX_SAMPLE_TYPES] = {0}, has_levels = false;
    *merge = (struct level_merge){.from = from};
    for (size_t i = 0; i < from->type_count; i++) {
        merge->is_level[i] = columns[i] < into->type_count &&
                             sample_type_is_level(profile_string(from, from->types[i].name));
        if (merge->is_level[i])
            has_levels = is_level_there[columns[i]] = true;
    }
    if (!has_levels)
        return true;
    return profile_end_time(from) > into->start_time
               ? clear_outdated(into, is_level_there, merge)
               : find_processes(&merge->newer, into, is_level_there);
}

void level_merge_close(struct level_merge *merge)
{
    intern_free(&merge->newer);
}

bool level_merge_is_outdated(const struct level_merge *merge, uint32_t sample)
{
    return intern_count(&merge->newer) && has_process(&merge->newer, merge->from, sample);
}
