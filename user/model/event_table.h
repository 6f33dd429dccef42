/*
 * The events and their sample types. Options, help, completion, routes, metrics and pushes are all
 * made from these two tables. user/events/NAME.c does each event's work.
 */
#pragma once

#include "bpf/abi/records.h"

#include <stdbool.h>
#include <stdint.h>

/* X(ID, its event, name, unit, the rest of a struct sample_type), in the order of a profile's. */
// clang-format off
#define SAMPLE_TYPE_TABLE(X) \
    X(SAMPLES, CPU, "samples", "count", ) \
    X(CPU, CPU, "cpu", "nanoseconds", \
      .metric = "dotprof_cpu_seconds_total", .help = "CPU time, estimated from the samples.") \
    X(GC_TRIGGERS, GC, "gc_triggers", "count", ) \
    X(INDUCED_GCS, GC, "induced_gcs", "count", \
      .metric = "dotprof_induced_gcs_total", .help = "Garbage collections that code asked for.") \
    X(ALLOC_OBJECTS, ALLOC, "alloc_objects", "count", .is_estimated = true) \
    X(ALLOC_SPACE, ALLOC, "alloc_space", "bytes", .is_estimated = true, \
      .metric = "dotprof_allocated_bytes_total", .help = "Size of all objects, estimated.") \
    X(GCS, GC, "gcs", "count", .metric = "dotprof_gcs_total", .help = "Garbage collections.") \
    X(GC_PAUSES, GC, "gc_pauses", "count", ) \
    X(GC_PAUSE, GC, "gc_pause", "nanoseconds", ) \
    X(LOH_OBJECTS, LOH, "loh_objects", "count", \
      .metric = "dotprof_large_objects_total", .help = "Large and pinned objects allocated.") \
    X(LOH_SPACE, LOH, "loh_space", "bytes", \
      .metric = "dotprof_large_object_bytes_total", \
      .help = "Size of the large and pinned objects.") \
    X(EXCEPTIONS, EXCEPTIONS, "exceptions", "count", \
      .metric = "dotprof_exceptions_total", .help = "Exceptions thrown.") \
    X(CONTENTIONS, CONTENTION, "contentions", "count", \
      .metric = "dotprof_contentions_total", .help = "Waits for a lock.") \
    X(DELAY, CONTENTION, "delay", "nanoseconds", ) \
    X(CAUSED_DELAY, CONTENTION, "caused_delay", "nanoseconds", ) \
    X(OFF_CPU, OFFCPU, "off_cpu", "nanoseconds", ) \
    X(AWAIT_TIME, AWAITS, "await_time", "nanoseconds", .is_estimated = true) \
    X(INUSE_OBJECTS, LIVE, "inuse_objects", "count", ) \
    X(INUSE_SPACE, LIVE, "inuse_space", "bytes", ) \
    X(UNCOLLECTED_SPACE, LIVE, "uncollected_space", "bytes", ) \
    X(RESIDENT_SPACE, NATIVE, "resident_space", "bytes", .is_estimated = true)

/* X(ID, name, enum event_source, the rest of a struct event_info) */
#define EVENT_TABLE(X) \
    X(CPU, cpu, FROM_KERNEL, .subject = "CPU samples", \
      .leading = VALUE_CPU, .served = VALUE_CPU, \
      .route = "profile", .store_name = "process_cpu") \
    X(GC, gc, FROM_PROBES, .subject = "GCs", .stored_subject = "GCs", \
      .leading = VALUE_GC_TRIGGERS, .served = VALUE_GC_PAUSE, .counted = VALUE_GCS, \
      .route = "gc", .store_name = "gc") \
    X(ALLOC, alloc, FROM_SESSION, .subject = "allocation samples", \
      .stored_subject = "allocations", \
      .leading = VALUE_ALLOC_SPACE, .served = VALUE_ALLOC_SPACE, .counted = VALUE_ALLOC_SPACE, \
      .route = "alloc", .store_name = "memory", .period_name = "space") \
    X(LOH, loh, FROM_PROBES, .subject = "large objects", .stored_subject = "large objects", \
      .leading = VALUE_LOH_SPACE, .served = VALUE_LOH_SPACE, .counted = VALUE_LOH_SPACE, \
      .route = "loh", .store_name = "loh", .period_name = "space") \
    X(EXCEPTIONS, exceptions, FROM_SESSION, .subject = "exceptions", \
      .stored_subject = "exceptions", \
      .leading = VALUE_EXCEPTIONS, .served = VALUE_EXCEPTIONS, .counted = VALUE_EXCEPTIONS, \
      .route = "exceptions", .store_name = "exception") \
    X(CONTENTION, contention, FROM_SESSION, .subject = "lock waits", \
      .stored_subject = "lock waits", \
      .leading = VALUE_DELAY, .served = VALUE_DELAY, .counted = VALUE_CONTENTIONS, \
      .route = "contention", .store_name = "lock") \
    X(OFFCPU, offcpu, FROM_KERNEL, .subject = "off-CPU times", \
      .leading = VALUE_OFF_CPU, .served = VALUE_OFF_CPU, \
      .route = "offcpu", .store_name = "off_cpu") \
    X(JIT, jit, FROM_PROBES, .subject = "names of the methods being compiled") \
    X(AWAITS, awaits, FROM_MEMORY, .subject = "awaits", \
      .leading = VALUE_AWAIT_TIME, .served = VALUE_AWAIT_TIME, \
      .route = "awaits", .store_name = "awaits") \
    X(LIVE, live, FROM_SESSION, .subject = "live objects", .stored_subject = "live objects", \
      .leading = VALUE_INUSE_SPACE, .served = VALUE_INUSE_SPACE, .counted = VALUE_INUSE_SPACE, \
      .route = "heap", .store_name = "heap", .period_name = "space") \
    X(NATIVE, native, FROM_KERNEL, .subject = "native memory", \
      .leading = VALUE_RESIDENT_SPACE, .served = VALUE_RESIDENT_SPACE, \
      .route = "native", .store_name = "native", .period_name = "space")
// clang-format on

enum value_id {
#define X(id, ...) VALUE_##id,
    SAMPLE_TYPE_TABLE(X)
#undef X
    VALUE_COUNT,
};

struct sample_type {
    enum event_kind event;
    bool is_estimated; /* always, and not only in samples with that label */
    const char *name, *unit;
    const char *metric, *help; /* a counter for each process; or NULL */
};

enum event_source {
    FROM_KERNEL,
    FROM_MEMORY, /* which user space reads, with no BPF */
    FROM_PROBES,
    FROM_SESSION, /* from probes that fire only while an EventPipe session is open */
};

struct event_info {
    const char *name;           /* as --events has it */
    const char *subject;        /* in notes, in the plural */
    const char *stored_subject; /* in UNTRACED_NOTE, which reports read back; it cannot change */
    enum value_id leading;      /* a profile's default sample type, if this event is its first */
    enum value_id served;       /* the default sample type of its route */
    enum value_id counted;      /* what the runtime's own counter counts, if it has probes */
    const char *route;          /* after /debug/pprof/; NULL for one of LABELLING_EVENTS */
    const char *store_name;     /* Pyroscope's __name__ */
    const char *period_name;    /* as Go's profiles have it; NULL for that of `served` */
};

extern const struct sample_type sample_types[VALUE_COUNT];
extern const struct event_info event_table[EVENT_COUNT];
extern const char *const event_names[EVENT_COUNT];

/* NULL if it is another tool's. */
const struct sample_type *sample_type_named(const char *name);

/* Whether it tells how much there is at one time. Such values are never summed over time. */
bool sample_type_is_level(const char *name);

/* Sets of events have a bit for each enum event_kind. */
#define EVENT_IF_PROBED(id, name, source, ...) | ((source) >= FROM_PROBES) << EVENT_##id
#define EVENT_IF_SESSION(id, name, source, ...) | ((source) == FROM_SESSION) << EVENT_##id
enum {
    ALL_EVENTS = (1 << EVENT_COUNT) - 1,
    PROBED_EVENTS = 0 EVENT_TABLE(EVENT_IF_PROBED),
    LABELLING_EVENTS = 1 << EVENT_JIT, /* have no sample type, and only label CPU samples */
    LEVEL_EVENTS = 1 << EVENT_LIVE | 1 << EVENT_NATIVE, /* all of their sample types are levels */
    SESSION_EVENTS = 0 EVENT_TABLE(EVENT_IF_SESSION),
};

static inline bool events_include(unsigned events, enum event_kind event)
{
    return events >> event & 1;
}

/* Tells an event that had no probes from one that did not happen. Subjects follow, up to a colon.
 */
#define UNTRACED_NOTE "no process was watched for "
#define STORED_SUBJECT_OF_PAUSES "GC pauses"
