/* What the events are called. */
#pragma once

#include "bpf/shared.h"

/* As --events takes them. */
extern const char *const event_names[EVENT_COUNT];

/* What it records, in the plural: "large objects". */
const char *event_subject(enum event event);
