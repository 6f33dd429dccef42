/* A profile, with what reports ask about its frames and labels worked out once. */
#pragma once

#include "base/buffer.h"
#include "report/frame_kind.h"

enum label_key {
    KEY_PROCESS,
    KEY_PID,
    KEY_THREAD,
    KEY_TYPE,
    KEY_REASON,
    KEY_GENERATION,
    KEY_HEAP,
    KEY_PAUSE,
    KEY_ESTIMATED,
    KEY_RETHROWN,
    KEY_COMPILING,
    KEY_AT_CALL,
    KEY_ENDPOINT,
    KEY_WAIT,
    KEY_WAITER,
    KEY_LONGEST,
    KEY_DEADLOCK,
    KEY_COUNT,
};

struct view {
    const struct profile *profile;
    struct frame_facts *frames;       /* by location */
    uint32_t keys[KEY_COUNT];         /* their strings' ids, or 0 */
    int64_t totals[MAX_SAMPLE_TYPES]; /* see profile_totals */
    bool has_negatives, has_several_processes;
    bool is_foreign; /* from another tool: no sample has dotprof's labels */
};

/* False when out of memory. Close it either way. */
bool view_open(struct view *view, const struct profile *profile);
void view_close(struct view *view);

/* Zeroed if the sample has no such label. */
static inline struct profile_label view_label(const struct view *view, struct profile_sample sample,
                                              enum label_key key)
{
    for (size_t i = 0; view->keys[key] && i < sample.label_count; i++)
        if (sample.labels[i].key == view->keys[key])
            return sample.labels[i];
    return (struct profile_label){0};
}

/* Empty if the sample has no such label. */
static inline struct span view_text(const struct view *view, struct profile_sample sample,
                                    enum label_key key)
{
    return intern_get(&view->profile->strings, view_label(view, sample, key).text);
}

/* A source file without its directories, which may be those of Windows. */
struct span source_name(const struct profile *profile, uint32_t file);
/* Such as "Shop (pid 12)". Either may be missing. */
void add_process_name(struct buffer *out, const char *name, int64_t pid);

const char *type_name(const struct profile *profile, size_t type);
const char *type_unit(const struct profile *profile, size_t type);
/* The named one; else the profile's default, or its last as in pprof. -1 if there is none. */
int type_shown(const struct profile *profile, const char *name);
/* By its nature, as opposed to a sample with the label `estimated`. */
bool type_is_estimated(const char *name);

/* The ids of the samples that have a value of a type. */
#define SAMPLES_FOR_EACH(id, profile, type)                                                        \
    for (uint32_t id = 1; (id) <= intern_count(&(profile)->samples); (id)++)                       \
        if (profile_values(profile, id)[type])

/* The locations of a sample's frames, inlined ones too, from the leaf up. */
#define FRAMES_FOR_EACH(location, view, sample)                                                    \
    for (size_t at_ = 0; at_ < (sample).location_count; at_++)                                     \
        for (uint32_t location = (sample).locations[at_]; location;                                \
             (location) = (view)->frames[location].inlined_into)
