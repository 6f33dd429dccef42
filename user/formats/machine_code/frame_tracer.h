/*
 * Finds the frame's state at each instruction of code that has no unwind table.
 *
 * A trace follows every way from one instruction. It is kept only if all ways agree where they
 * meet, and each return finds the stack as the entry left it. Traces start at the functions that
 * are exported or called. Code that is left over is reached through a pointer or a switch's table,
 * so its state is guessed, and the guess must be confirmed.
 */
#pragma once

#include "formats/machine_code/flow_graph.h"
#include "formats/machine_code/frame_state.h"

struct traced_state {
    struct frame_state state; /* before the instruction */
    uint32_t trace;           /* that found it, from 1 up; 0 if it is unknown */
};

/* One for each node, which the caller frees; NULL when out of memory. The work is linear. */
struct traced_state *frames_trace(const struct flow_graph *graph);
