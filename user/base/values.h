/*
 * Reads the values of options. These say nothing: the caller knows the option. Words and units may
 * be in any case, and a blank may come before a unit.
 */
#pragma once

#include "base/span.h"

#include <stdint.h>

bool value_is(struct span text, const char *word);
bool value_ends_with(struct span text, const char *ending);
/* Of a text that one of the functions below has accepted. */
bool value_has_unit(struct span text);

bool value_read_number(struct span text, uint64_t lowest, uint64_t highest, uint64_t *number);
/* "30", "30s", "1.5m", "500ms", "2 hours", "7d" or "1m30s", in nanoseconds; above zero. */
bool value_read_duration(struct span text, int64_t *duration);
/* "4096", "64K", "8MB" or "1.5 GiB", in bytes; above zero. Every unit is a power of 1024. */
bool value_read_size(struct span text, uint64_t *size);
/* "99", "99Hz" or "1kHz"; above zero. */
bool value_read_frequency(struct span text, uint64_t *hertz);
/* "10", "2.5" or "10%". */
bool value_read_percent(struct span text, double *percent);
