#include "capture/event_names.h"

const char *const event_names[EVENT_COUNT] = {
    [EVENT_CPU] = "cpu",
    [EVENT_GC] = "gc",
    [EVENT_ALLOC] = "alloc",
    [EVENT_LOH] = "loh",
    [EVENT_EXCEPTIONS] = "exceptions",
    [EVENT_CONTENTION] = "contention",
    [EVENT_OFFCPU] = "offcpu",
};

const char *const source_names[SOURCE_COUNT] = {[SOURCE_MEMORY] = "memory",
                                                [SOURCE_IMAGE] = "image",
                                                [SOURCE_R2RMAP] = "r2rmap",
                                                [SOURCE_JITDUMP] = "jitdump",
                                                [SOURCE_PERF_MAP] = "perfmap"};

const char *event_subject(enum event_kind event)
{
    static const char *const subjects[EVENT_COUNT] = {
        [EVENT_CPU] = "CPU samples",          [EVENT_GC] = "GCs",
        [EVENT_ALLOC] = "allocation samples", [EVENT_LOH] = "large objects",
        [EVENT_EXCEPTIONS] = "exceptions",    [EVENT_CONTENTION] = "lock waits",
        [EVENT_OFFCPU] = "off-CPU times",
    };
    return subjects[event];
}
