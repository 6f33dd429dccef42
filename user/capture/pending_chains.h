/* The requests and other async chains that a process has pending now, and what each awaits. */
#pragma once

#include "symbols/symbolizer.h"

/* Chains that are alike. The ids are the model's, and are not held. */
struct pending_group {
    stack_id stack;   /* the innermost method first, each at the line of its await */
    text_id endpoint; /* or 0 */
    enum wait_kind wait;
    bool is_request, is_running; /* as in struct pending_chain */
    double count;
};

struct pending_chains {
    VECTOR(struct pending_group) groups;
    struct pending_query answer; /* only that part of it */
};

/* NULL, or why its runtime's chains cannot be read at all. */
const char *pending_chains_problem(const struct process_names *names);

/*
 * Reads all of the heap if it can by the deadline, and a part if GCs or time leave no choice. Idle
 * connections and the libraries' own loops are left out. A request counts in full for each chain
 * that it awaits. It needs no BPF. Free the groups always.
 */
enum pending_result pending_chains_read_all(struct symbolizer *symbolizer,
                                            struct process_names *names, int64_t deadline,
                                            struct pending_chains *chains);

/* One try, whose cost is about `effort` times that of a usual sample. */
enum pending_result pending_chains_sample(struct symbolizer *symbolizer,
                                          struct process_names *names, double effort,
                                          struct time_limit limit, struct pending_chains *chains);
