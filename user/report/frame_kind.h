/* What a profile's frame is, judged by its name and mapping. */
#pragma once

#include "profile/profile.h"

/* The page's script has the same order. */
enum frame_kind {
    KIND_APPLICATION, /* managed */
    KIND_FRAMEWORK,   /* managed: libraries, stubs and generated code */
    KIND_RUNTIME,     /* the runtime's native code */
    KIND_NATIVE,
    KIND_KERNEL,
    KIND_TYPE,    /* an allocated or thrown type, shown as a leaf */
    KIND_PROCESS, /* shown as the root */
};

struct frame_facts {
    uint32_t name;         /* a string's id */
    uint32_t inlined_into; /* a location's id, or 0 */
    uint8_t kind;          /* enum frame_kind */
    bool is_named : 1, is_in_native_file : 1, is_collector : 1, is_compiler : 1, is_truncation : 1;
    bool is_entry : 1; /* of a stripped runtime */
    bool is_thrower : 1, is_dispatcher : 1, is_stub : 1;
    bool is_messenger : 1; /* it only carries out a throw or a collection that its caller wants */
};

static inline bool kind_is_managed(enum frame_kind kind)
{
    return kind == KIND_APPLICATION || kind == KIND_FRAMEWORK;
}

const char *frame_name(const struct profile *profile, uint32_t location);
struct frame_facts frame_facts_of(const struct profile *profile, uint32_t location);
bool frame_is_managed(const struct profile *profile, uint32_t location);
/* Such as "[libc.so.6]": the frame has no name of its own. */
bool frame_name_is_place(struct span name);
/*
 * Takes a stack's frames from the root down, with *entry = 0 at first. Returns the one that tables
 * show for this one: itself, or for unnamed native code below an entry of the runtime, that entry.
 * The ids are the caller's own.
 */
uint32_t frame_charged(uint32_t *entry, uint32_t id, struct frame_facts frame);
/*
 * The nearest frame in the application's own code; else the nearest managed one, if possible no
 * messenger; else the nearest outside the kernel; else the leaf. `frames` has the facts of every
 * location, by its id.
 */
uint32_t responsible_frame(const struct frame_facts *frames, struct profile_sample sample);
