/* What the events and the sources of names are called. */
#pragma once

#include "bpf/shared.h"
#include "symbols/context.h"

/* As --events and --names take them. */
extern const char *const event_names[EVENT_COUNT];
extern const char *const source_names[SOURCE_COUNT];

/* What it records, in the plural: "large objects". */
const char *event_subject(enum event_kind event);
