/* Writes profiles into a directory, and deletes those of them that are too old or too many. */
#pragma once

#include "base/id_map.h"
#include "profile/profile.h"
#include "serve/delivery_queue.h"
#include "serve/options.h"

/* Why a file was written, which ends its name. */
enum dump_reason {
    DUMP_NONE,
    DUMP_ON_SIGNAL,
    DUMP_ON_GC_PAUSE,
    DUMP_ON_INDUCED_GC,
    DUMP_ON_CPU,
    DUMP_ON_STARVATION,
    DUMP_ON_THROTTLING,
    DUMP_ON_MEMORY,
    DUMP_REASON_COUNT,
};

const char *dump_reason_name(enum dump_reason reason);

struct directory {
    const char *path;
    const struct file_options *limits; /* NULL where nothing may be deleted */
    int lock;
    struct delivery_queue *queue;
    struct id_map written; /* hashes of the names of this run's files; for the queue's thread */
};

/* With limits, it is made if need be, checked and locked. Says why on failure. */
bool directory_open(struct directory *directory, const char *path,
                    const struct file_options *limits);
bool directory_is_at(const struct directory *directory, const char *path);
/* Queues the file. `time` is by the wall clock, and names it. */
void directory_add(struct directory *directory, const struct profile *profile,
                   enum dump_reason reason, int64_t time);
/* As delivery_queue_close. Takes a zeroed one. */
bool directory_close(struct directory *directory, int64_t deadline);

/* Whether directory_add could have chosen this name. */
bool directory_name_is_own(const char *name);
