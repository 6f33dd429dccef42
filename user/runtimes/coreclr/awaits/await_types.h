/* What a type means on the way down a chain of awaits, from a caller to what it waits for. */
#pragma once

#include "base/id_map.h"
#include "model/wait_kind.h"
#include "runtimes/coreclr/async/type_facts.h"
#include "runtimes/gc/heap_scan.h"

enum {
    MAX_AWAITER_FIELDS = 16,
};

/* Offsets are from an object's start, and 0 for a field that it lacks. */
struct await_type {
    struct type_facts facts; /* for the way up */
    bool is_type, may_change;
    uint16_t task_flags;
    uint16_t inner; /* what it only waits for in turn */

    /* Of a state machine, or of a box that has one inside. */
    uint16_t awaiters[MAX_AWAITER_FIELDS];
    bool yields; /* one of them is Task.Yield's, which refers to nothing */

    /* Of what ends a chain. */
    enum wait_kind wait;
    bool is_idle;   /* outside a request, it waits for work to come */
    uint16_t timer; /* without which it never ends */
    bool is_boxed_awaiter;
    struct enum_field {
        uint16_t offset;
        uint8_t value;
    } accepting;      /* a socket's operation, and the one that waits for a connection */
    uint16_t resumes; /* of a socket: what goes on when its operation ends */

    struct {
        uint16_t endpoint, method, is_upgraded;
        /* If one loop also waits for its next request: the first status of one that has come. */
        struct enum_field in_flight;
    } connection;
    struct {
        uint16_t next, resume_info, data;
    } continuation; /* of a runtime-async task: in each of its suspended methods */
    uint16_t route; /* from an endpoint, the next step to its route's text */
    uint16_t string_length, string_units;
};

/* A zeroed one knows none. */
struct await_types {
    struct id_map known;   /* struct await_type, by handle */
    struct id_map answers; /* of await_types_classify */
    uint64_t core_module, task;
    uint32_t task_token;
    bool has_collectible;
};

void await_types_free(struct await_types *types);
/* Between readings: forgets what may have been unloaded, or all if there is too much. */
void await_types_trim(struct await_types *types, bool has_collected);
/* Never NULL, and valid until a trim. Of a word that is no type, it is all zeros. */
const struct await_type *await_types_get(struct await_types *types, const struct clr *clr,
                                         uint64_t handle);
/* The tasks of async methods are wanted. It is quick for all other words. */
struct word_meaning await_types_classify(struct await_types *types, const struct clr *clr,
                                         uint64_t word);
