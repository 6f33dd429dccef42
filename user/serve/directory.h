/* Writes profiles into a directory, and deletes those of them that are too old or too many. */
#pragma once

#include "profile/profile.h"
#include "serve/options.h"
#include "serve/outbox.h"

/* Why a file was written, which ends its name. */
enum occasion {
    OCCASION_INTERVAL,
    OCCASION_SIGNAL,
    OCCASION_GC_PAUSE,
    OCCASION_INDUCED_GC,
    OCCASION_CPU,
    OCCASION_COUNT,
};

const char *occasion_name(enum occasion occasion);

struct directory {
    const char *path;
    const struct file_options *limits; /* NULL where nothing may be deleted */
    int lock;
    struct outbox *outbox;
};

/* With limits, it is made if need be, checked and locked. Says why on failure. */
bool directory_open(struct directory *directory, const char *path,
                    const struct file_options *limits);
bool directory_is_at(const struct directory *directory, const char *path);
/* Queues the file. `time` is by the wall clock, and names it. */
void directory_add(struct directory *directory, const struct profile *profile,
                   enum occasion occasion, int64_t time);
/* As outbox_close. Takes a zeroed one. */
bool directory_close(struct directory *directory, int64_t deadline);

/* Whether directory_add could have chosen this name. */
bool directory_name_is_own(const char *name);
