/* Reads the values of options. These say nothing: the caller knows the option. */
#pragma once

#include "base/span.h"

#include <stdint.h>

bool value_read_number(struct span text, uint64_t lowest, uint64_t highest, uint64_t *number);
/* "30", "30s", "1.5m", "500ms", "2h" or "1m30s", in nanoseconds; above zero. */
bool value_read_duration(struct span text, int64_t *duration);
/* "4096", "64K" or "8M", in bytes. */
bool value_read_size(struct span text, uint64_t *size);
/* "10", "2.5" or "10%". */
bool value_read_percent(struct span text, double *percent);
