/* Values of a sample type, for people. */
#pragma once

#include <stdint.h>

struct quantity {
    char text[40];
};

/* Such as "27", "1.25 M", "1.5 GiB" or "250 us". A unit that is not a time or a size is left out.
 */
struct quantity quantity_of(double value, const char *unit);
struct quantity time_of(int64_t nanoseconds);
struct quantity size_of(int64_t bytes);
/* 0 if the whole is. */
double percent_of(double part, double whole);
