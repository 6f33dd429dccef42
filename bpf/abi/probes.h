/* The kinds of uprobes, and how their cost is measured. */
#pragma once

#include "bpf/abi/records.h"

/* What the arguments of a probed function are. Names are UTF-16. */
enum probe_kind {
    PROBE_GC_REQUEST,      /* (heap, generation, reason) */
    PROBE_GC_BARE_REQUEST, /* (generation, reason) */
    PROBE_GC_TRIGGERED,    /* (reason) */
    PROBE_GC_INDUCING,     /* (generation): a request; Mono's oldest, 1, counts as 2 */
    PROBE_GC_INDUCED,      /* (generation): an induced GC of which no other probe tells */
    PROBE_GC_HERE,         /* (generation, reason, is background): on the thread that caused it */
    PROBE_GC_SUSPEND,      /* (reason), of which 1 and 6 are for a GC */
    PROBE_GC_BEGIN,        /* (), with the address of the GC's settings in the cookie */
    PROBE_GC_START,        /* (index, generation, reason, type), of which 1 is background */
    PROBE_GC_RESTART,      /* () */
    PROBE_ALLOCATION_TICK, /* (_, heap, _, bytes, _, type name, _, _, object size) */
    PROBE_SIZELESS_TICK,   /* the same, but for the size */
    PROBE_ALLOCATION_SAMPLED, /* (heap, _, _, type name, _, object size, offset of the sample) */
    PROBE_ALLOCATION,         /* (type handle, bytes that it stands for, object size, enum heap) */
    PROBE_PUBLISH,            /* (heap, large or pinned object) */
    PROBE_LARGE_OBJECT,       /* (type handle, size) */
    PROBE_THROW,              /* (type name, _, _, _, flags), of which 4 is for `throw;` */
    PROBE_THROW_HANDLE,       /* (type handle) */
    PROBE_RETHROW, /* (stack walk, is rethrown, is new): any raise, of which `throw;` is neither */
    PROBE_WAIT_BEGIN,   /* () */
    PROBE_LOCK_WAIT,    /* (_, _, id of the lock, what is locked): a begin */
    PROBE_WAIT_END,     /* () */
    PROBE_COMPILE,      /* (_, _, address of the method's handle) */
    PROBE_LIVE_TICK,    /* as PROBE_ALLOCATION_TICK, with the type's handle and the object */
    PROBE_LIVE_SAMPLED, /* as PROBE_ALLOCATION_SAMPLED, likewise */
    PROBE_LIVE_PUBLISH, /* as PROBE_PUBLISH */
    PROBE_WEAK_SCAN,    /* (_, _, scan context): a GC has marked, or is about to move objects */
};

ABI_INLINE enum event_kind probe_event(enum probe_kind kind)
{
    switch (kind) {
    case PROBE_GC_REQUEST:
    case PROBE_GC_BARE_REQUEST:
    case PROBE_GC_TRIGGERED:
    case PROBE_GC_INDUCING:
    case PROBE_GC_INDUCED:
    case PROBE_GC_HERE:
    case PROBE_GC_SUSPEND:
    case PROBE_GC_BEGIN:
    case PROBE_GC_START:
    case PROBE_GC_RESTART:
        return EVENT_GC;
    case PROBE_ALLOCATION_TICK:
    case PROBE_SIZELESS_TICK:
    case PROBE_ALLOCATION_SAMPLED:
    case PROBE_ALLOCATION:
        return EVENT_ALLOC;
    case PROBE_PUBLISH:
    case PROBE_LARGE_OBJECT:
        return EVENT_LOH;
    case PROBE_THROW:
    case PROBE_THROW_HANDLE:
    case PROBE_RETHROW:
        return EVENT_EXCEPTIONS;
    case PROBE_WAIT_BEGIN:
    case PROBE_LOCK_WAIT:
    case PROBE_WAIT_END:
        return EVENT_CONTENTION;
    case PROBE_COMPILE:
        return EVENT_JIT;
    case PROBE_LIVE_TICK:
    case PROBE_LIVE_SAMPLED:
    case PROBE_LIVE_PUBLISH:
    case PROBE_WEAK_SCAN:
        return EVENT_LIVE;
    }
    return EVENT_COUNT;
}

/* A probe's cookie holds its kind, its meter's index and an address that is a multiple of 8. */
enum {
    COOKIE_KIND_BITS = 5,
    COOKIE_METER_BITS = 13,
    COOKIE_ADDRESS_SHIFT = COOKIE_KIND_BITS + COOKIE_METER_BITS,
    MAX_METERS = 1 << COOKIE_METER_BITS,
};

/* What one event's probes cost one process. BPF writes the first two, and user space the rest. */
struct probe_meter {
    __u64 spent;       /* nanoseconds */
    __u64 gc_settings; /* their address, once a GC was seen */
    __u64 wake_at;     /* from this much spent, user space has to decide something */
    __u64 thin_at;     /* from this much, user space is late, and BPF passes over most hits */
    __u32 hit_cost;    /* of the trap and the runtime's own work, which BPF cannot time */
    __u8 is_off;
    __u8 sends_every_hit; /* and none is only counted */
    __u16 followed_heap;  /* from 1; with one, only the probes that need a session are ever off */
};
