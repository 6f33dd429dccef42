/* Tells what the kernel side could not record. */
#pragma once

#include "base/message.h"
#include "bpf/shared.h"

void losses_note(const __u64 counters[COUNTER_COUNT], uint64_t lost_changes,
                 uint64_t dropped_samples, struct notes *notes);
