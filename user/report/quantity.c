#include "report/quantity.h"

#include "base/span.h"

#include <math.h>
#include <stdio.h>

struct scale {
    double step;
    const char *symbols[7]; /* up to a NULL */
};

static const struct scale times = {1000, {"ns", "us", "ms", "s"}};
static const struct scale sizes = {1024, {"B", "KiB", "MiB", "GiB", "TiB", "PiB"}};
static const struct scale counts = {1000, {"", "k", "M", "G", "T", "P"}};

static const struct unit {
    const char *name;
    const struct scale *scale;
    double factor;
} units[] = {
    {"nanoseconds", &times, 1}, {"microseconds", &times, 1e3}, {"milliseconds", &times, 1e6},
    {"seconds", &times, 1e9},   {"bytes", &sizes, 1},          {"kilobytes", &sizes, 1024},
};

/* Three significant digits, for a value of 1 or more. */
static int decimals_for(double value)
{
    return (fabs(value) < 99.95) + (fabs(value) < 9.995);
}

static struct quantity scaled(double value, const struct scale *scale)
{
    size_t level = 0;
    for (; fabs(value) >= scale->step - 0.5 && scale->symbols[level + 1]; level++)
        value /= scale->step;
    int decimals = !level ? 0 : scale == &sizes ? 1 : decimals_for(value);
    struct quantity quantity;
    snprintf(quantity.text, sizeof(quantity.text), "%.*f %s", decimals, value,
             scale->symbols[level]);
    return quantity;
}

struct quantity quantity_of(double value, const char *unit)
{
    for (size_t i = 0; i < COUNT_OF(units) && value != 0; i++)
        if (strcmp(unit, units[i].name) == 0)
            return scaled(value * units[i].factor, units[i].scale);
    if (fabs(value) >= 1e6)
        return scaled(value, &counts);
    struct quantity quantity;
    if (fabs(value) >= 100 || value == (int)value)
        snprintf(quantity.text, sizeof(quantity.text), "%.0f", value);
    else
        snprintf(quantity.text, sizeof(quantity.text), "%.3g", value);
    return quantity;
}

struct quantity time_of(int64_t nanoseconds)
{
    return quantity_of((double)nanoseconds, "nanoseconds");
}

struct quantity size_of(int64_t bytes)
{
    return quantity_of((double)bytes, "bytes");
}

double percent_of(double part, double whole)
{
    return whole != 0 ? 100 * part / whole : 0;
}
