/* What is known of one process's async code. This is for this folder, and for awaits/. */
#pragma once

#include "model/event_table.h"
#include "runtimes/coreclr/async/process_facts.h"
#include "runtimes/coreclr/async/type_facts.h"
#include "runtimes/coreclr/live_runtime.h"
#include "runtimes/gc/gc_regions.h"

/* What came of teaching BPF a method. */
enum lesson {
    LESSON_LATER, /* it could not be read now */
    LESSON_TAUGHT,
    LESSON_COLLECTIBLE,
    LESSON_UNREADABLE,
    LESSON_COUNT,
};

struct async_reader {
    struct process_names *names;
    struct live_runtime *runtime;
    struct async_facts *bpf;
    struct process_facts facts;
    bool is_open; /* its GC is recognised, so that BPF may be taught */
    bool wants_threads;
    int64_t paid_off_at;            /* for time that its reading took */
    int64_t busy_until;             /* the CPU time at which the present work has to stop */
    int64_t followed_at, interval;  /* of following the process */
    struct id_map surveyed;         /* by a JIT heap's start: where to go on */
    struct id_map lessons;          /* by the start of a method's code */
    struct id_map slots;            /* by descriptor: that of its first code, plus SLOT_BIAS */
    struct id_map types;            /* struct type_facts, by handle */
    struct id_map endpoints;        /* see endpoint_names.c */
    struct pending_reader *pending; /* or NULL */
    uint32_t awaiter_space, handler_space;
    /* Since the last notes. */
    uint64_t read[EVENT_COUNT], missed[EVENT_COUNT];
    bool has_met[LESSON_COUNT], lacks_field, was_overdrawn;
};

/* reader.c */

/* NULL if it cannot be read. */
struct async_reader *async_reader_of(struct process_names *names);
/* Looks for new code, types and threads, if that is due. A miss makes it due sooner. */
void async_reader_follow(struct async_reader *reader, bool has_missed);
/* Teaches it if need be. False if it cannot be read. Sets *may_change if it can be unloaded. */
bool async_reader_type(struct async_reader *reader, uint64_t handle, struct type_facts *facts,
                       bool *may_change);
bool async_reader_is_overdrawn(struct async_reader *reader);
/* Work that reads the process lies between these two. It may take so much CPU time. */
int64_t async_reader_begin(struct async_reader *reader, int64_t longest);
void async_reader_charge(struct async_reader *reader, int64_t started);
bool async_reader_has_time(const struct async_reader *reader);

/* methods.c */

bool async_name_may_have_role(struct span name);
enum async_role async_role_of(const struct model *model, frame_id id);
/* The method around an address. */
enum lesson async_methods_teach(struct async_reader *reader, uint64_t address,
                                enum async_role role);
/* Goes through what the JIT has compiled, until a CPU time. Returns whether any was new. */
bool async_methods_survey(struct async_reader *reader, int64_t until);

/* awaiter_names.c */

/* The frame of the state machine that an awaiter's word stands for; or 0. */
frame_id async_awaiter_frame(struct async_reader *reader, uint64_t word,
                             const struct type_facts *facts, bool may_change);

/* The frame of a runtime-async method that is suspended at an address; or 0. */
frame_id async_suspended_frame(struct async_reader *reader, const struct async_sample *sample,
                               uint64_t address);

/* endpoint_names.c */

/* Sets the sample's endpoint and handler. False if they cannot be read. */
bool async_endpoint_name(struct async_reader *reader, const struct async_summary *summary,
                         struct async_sample *sample);

/* logical_stack.c */

void async_read_sample(struct process_names *names, struct async_sample *sample);
