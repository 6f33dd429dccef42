/*
 * A profile in memory, in pprof's shape. Every string, mapping, function, location and sample is
 * stored once and has an id counted from 1. The empty string's id is 0; for the others, 0 means
 * that memory ran out. A zeroed profile is empty.
 */
#pragma once

#include "base/intern.h"
#include "model/vitals.h"

enum {
    MAX_SAMPLE_TYPES = 64,
    MAX_VITALS = 16 * 1024,
    MAX_VITALS_LABELS = 32,
    MAX_APP_PREFIXES = 256,
};

/* A start and a duration up to this can be added. */
#define LATEST_TIME (INT64_MAX / 2)

struct profile_value_type {
    uint32_t name, unit;
};

struct profile_mapping {
    uint32_t file, build_id;
};

struct profile_function {
    uint32_t name, system_name, file;
};

struct profile_location {
    uint64_t address; /* 0 for a named frame that is in no ELF file */
    uint32_t mapping, function, line;
    uint32_t inlined_into; /* the location of the call, or 0 */
};

/* Has a text or a number. */
struct profile_label {
    uint32_t key, text;
    int64_t number;
};

struct profile_sample {
    const struct profile_label *labels;
    size_t label_count;
    const uint32_t *locations; /* leaf first */
    size_t location_count;
};

struct process_vitals {
    struct profile_label labels[MAX_VITALS_LABELS];
    size_t label_count;
    struct vitals figures;
};

/* A part of one value of a sample. Several can have the same time. */
struct timeline_cell {
    int64_t time; /* at which its step starts, like the profile's start_time */
    int64_t value;
    uint32_t sample, type;
};

/* The cells add up to all values, except those of levels. A zeroed one is none. */
struct timeline {
    int64_t step;
    int64_t origin; /* at which any one step starts */
    VECTOR(struct timeline_cell) cells;
};

enum code_owner {
    OWNER_UNKNOWN,
    OWNER_LIBRARY,
    OWNER_APPLICATION,
};

struct profile {
    struct intern strings, mappings, functions, locations, samples;
    struct profile_value_type types[MAX_SAMPLE_TYPES];
    size_t type_count;
    VECTOR(int64_t) values; /* type_count for each sample */
    VECTOR(uint32_t) comments;
    VECTOR(struct process_vitals) vitals;
    struct id_map vitals_by_labels; /* by their hash: its number, from 1 */
    struct id_map label_units;      /* by key, where a file that was read gave one */
    struct timeline timeline;
    struct id_map owners;          /* by the string of a mapping's file: its enum code_owner */
    VECTOR(uint32_t) app_prefixes; /* which overrule those */
    struct profile_value_type period_type;
    uint32_t default_type;
    int64_t period, start_time, duration;
    int64_t end_time; /* of a merged profile, which can have gaps; or 0 */
};

void profile_free(struct profile *profile);

/* Stores the text as printable UTF-8. */
uint32_t profile_add_string(struct profile *profile, struct span text);
uint32_t profile_add_text(struct profile *profile, const char *text);
uint32_t profile_add_mapping(struct profile *profile, struct profile_mapping mapping);
uint32_t profile_add_function(struct profile *profile, struct profile_function function);
uint32_t profile_add_location(struct profile *profile, struct profile_location location);
/* The location of a frame that has only a name. */
uint32_t profile_add_frame(struct profile *profile, const char *name);
/* The samples so far get a zero for it. False when out of memory or beyond MAX_SAMPLE_TYPES. */
bool profile_add_type(struct profile *profile, struct profile_value_type type);
/* A new sample's values are zero. */
uint32_t profile_add_sample(struct profile *profile, struct profile_sample sample);
/* Merges them with those of the same labels. False when out of memory or beyond MAX_VITALS. */
bool profile_add_vitals(struct profile *profile, const struct process_vitals *vitals,
                        bool is_later);

const char *profile_string(const struct profile *profile, uint32_t id);
struct profile_mapping profile_mapping(const struct profile *profile, uint32_t id);
struct profile_function profile_function(const struct profile *profile, uint32_t id);
struct profile_location profile_location(const struct profile *profile, uint32_t id);
struct profile_sample profile_sample(const struct profile *profile, uint32_t id);
/* Valid until the next sample is added. */
int64_t *profile_values(const struct profile *profile, uint32_t sample);
/* Whether any of its values is other than zero. */
bool profile_sample_counts(const struct profile *profile, uint32_t sample);
/* For each sample type, without signs, as pprof adds them. False if one does not fit. */
bool profile_totals(const struct profile *profile, int64_t *totals, bool *has_negatives);
/* 0 if the start is unknown. */
int64_t profile_end_time(const struct profile *profile);

/* The index of a sample type, or -1. */
int profile_find_type(const struct profile *profile, const char *name);
/* Zeroed if the sample has no such label. */
struct profile_label profile_find_label(const struct profile *profile, struct profile_sample sample,
                                        const char *key);
/* Empty if the sample has no such label. */
const char *profile_label_text(const struct profile *profile, struct profile_sample sample,
                               const char *key);

/* For the functions that find a label. */
static inline struct profile_sample vitals_subject(const struct process_vitals *vitals)
{
    return (struct profile_sample){.labels = vitals->labels, .label_count = vitals->label_count};
}

/* Adds a value without its sign. False if the sum no longer fits. */
static inline bool add_magnitude(int64_t *sum, int64_t value)
{
    return value < 0 ? !__builtin_sub_overflow(*sum, value, sum)
                     : !__builtin_add_overflow(*sum, value, sum);
}
