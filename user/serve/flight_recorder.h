/* Decides when the preceding minute is worth a file. */
#pragma once

#include "base/clock.h"
#include "serve/directory.h"

#define FLIGHT_LENGTH (60 * SECOND)

struct flight_recorder {
    const struct dump_options *options;
    struct id_map cpu_by_pid;
    int64_t cpu_span; /* that those were summed over */
    int64_t triggered_at, signalled_at;
    bool is_signal_pending;
    uint64_t dumps[DUMP_REASON_COUNT], suppressed;
};

static inline struct flight_recorder flight_recorder_for(const struct dump_options *options)
{
    return (struct flight_recorder){.options = options};
}

void flight_recorder_free(struct flight_recorder *recorder);
/* When a slice has to end; or INT64_MAX. */
int64_t flight_recorder_due(const struct flight_recorder *recorder);
/* Takes each slice. Returns why to write a file now, and adds the details; or DUMP_NONE. */
enum dump_reason flight_recorder_check(struct flight_recorder *recorder,
                                       const struct profile *slice, int64_t now,
                                       struct buffer *details);
