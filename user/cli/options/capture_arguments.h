/* The options that say what to capture and how, for every command that captures. */
#pragma once

#include "base/clock.h"
#include "capture/options.h"
#include "cli/options/scope_arguments.h"

/* Its target is an int64_t of nanoseconds. */
extern const struct option_spec duration_option_specs[];
/* The target of these is a struct capture_options. */
extern const struct option_spec event_option_specs[];
extern const struct option_spec watching_option_specs[]; /* those that leave the events alone */
extern const struct option_spec tuning_option_specs[];

#define SCOPE_GROUP(type, member)                                                                  \
    {                                                                                              \
        SCOPE_TITLE, scope_option_specs,                                                           \
            offsetof(type, member) + offsetof(struct capture_options, scope)                       \
    }
#define EVENT_GROUP(type, member)                                                                  \
    {                                                                                              \
        "Events", event_option_specs, offsetof(type, member)                                       \
    }
#define TUNING_GROUP(type, member)                                                                 \
    {                                                                                              \
        "Names and limits", tuning_option_specs, offsetof(type, member)                            \
    }

/* Each wake-up costs about 0.1 ms. Few samples can afford to wait this long for their names. */
#define SERVE_POLL_INTERVAL (25 * MILLISECOND)

#define RECORD_EVENTS "cpu,gc,alloc,loh"
#define SERVE_EVENTS "cpu,gc,loh"

/* Fills in what the arguments and the command left at 0. `events` is a list, as for --events. */
void capture_arguments_complete(struct capture_options *options, const char *events);
void capture_arguments_free(struct capture_options *options);
