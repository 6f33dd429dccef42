/* What a row of a report is about: a process, a place in its code, and a request. */
#pragma once

#include "report/view.h"

/* The texts are ids of a profile's strings; any may be 0. */
struct row_key {
    uint32_t detail, function, process;
    uint32_t source, line, endpoint;
    uint32_t kind; /* for the caller's use */
    uint32_t tier; /* rows of a higher one come later, whatever their values */
    int64_t pid;
};

struct row_key process_key(const struct view *view, struct profile_sample sample);

static inline struct row_key process_of(struct row_key key)
{
    return (struct row_key){.process = key.process, .pid = key.pid};
}

static inline bool is_same_process(struct row_key a, struct row_key b)
{
    return a.pid == b.pid && a.process == b.process;
}

/* Sets the function, and its file and line if they are known. */
void row_key_set_line(struct row_key *key, const struct profile *profile, uint32_t location);
/* Its file and line, and its endpoint, each after a gap. */
void row_key_add_place(struct row_key key, const struct profile *profile, struct buffer *out);
/* What it has, as members of a JSON object. */
void row_key_add_json(struct row_key key, const struct profile *profile, struct buffer *out);
