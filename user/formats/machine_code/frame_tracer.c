#include "formats/machine_code/frame_tracer.h"

#include "base/allowance.h"

enum {
    STEPS_PER_NODE = 16,
    GUESSING_PASSES = 2,
    MAX_SWITCHES = 4,
    STACK_ALIGNMENT = 16,
};

/* What a trace takes its first instruction for. All but the first are guesses. */
enum start {
    START_ENTRY,
    START_CASE,
    START_FUNCTION,
    START_FUNCTION_AFTER_SWITCH,
};

struct tracer {
    const struct flow_graph *graph;
    struct traced_state *states;
    struct frame_state at_entry;
    uint64_t allowance;

    /* Of the trace that is under way. */
    uint32_t trace;
    VECTOR(uint32_t) reached, pending, after_calls;
    bool is_guess, has_failed;
    bool is_confirmed; /* it has come to a return, or to known code */
    bool has_calls, has_misaligned_calls;
    bool has_tail_call; /* an indirect jump, with the stack as at an entry */
};

/* The states at the indirect jumps of the function so far. */
struct switches {
    struct frame_state states[MAX_SWITCHES];
    size_t count;
};

static const struct flow_node *node_at(const struct tracer *tracer, uint32_t index)
{
    return &tracer->graph->nodes.items[index];
}

/* Whether an instruction's state is no longer open to this trace; then `state` receives it. */
static bool is_settled(const struct tracer *tracer, uint32_t index, struct frame_state *state)
{
    const struct traced_state *known = &tracer->states[index];
    *state = node_at(tracer, index)->is_entry ? tracer->at_entry : known->state;
    return node_at(tracer, index)->is_entry || (known->trace && known->trace != tracer->trace);
}

static void record(struct tracer *tracer, uint32_t index, struct frame_state state)
{
    if ((!tracer->states[index].trace && !VECTOR_PUSH(&tracer->reached, index)) ||
        !VECTOR_PUSH(&tracer->pending, index))
        tracer->has_failed = true;
    else
        tracer->states[index] = (struct traced_state){state, tracer->trace};
}

static bool fits(const struct tracer *tracer, uint32_t index, struct frame_state state)
{
    struct frame_state known;
    if (!is_settled(tracer, index, &known))
        return !tracer->states[index].trace || frame_state_merge(&known, state);
    /* With a frame pointer, the stack's height does not matter. */
    return frame_state_merge(&state, known) && state.bp_height == known.bp_height;
}

static void arrive(struct tracer *tracer, uint32_t index, struct frame_state state)
{
    struct frame_state known;
    if (!fits(tracer, index, state)) {
        /* Ways with different frames may share a trap. */
        tracer->has_failed |= node_at(tracer, index)->instruction.flow != FLOW_STOP;
    } else if (is_settled(tracer, index, &known)) {
        tracer->is_confirmed = true;
    } else if (!tracer->states[index].trace) {
        record(tracer, index, state);
    } else {
        frame_state_merge(&state, known);
        if (!frame_state_equals(state, known))
            record(tracer, index, state);
    }
}

static void jump(struct tracer *tracer, const struct flow_node *node, struct frame_state state)
{
    if (node->target != NO_NODE)
        arrive(tracer, node->target, state);
    else if (frame_state_equals(state, tracer->at_entry)) /* a tail call */
        tracer->is_confirmed = true;
    else
        tracer->has_failed = true;
}

/*
 * A thread's first code starts at an entry or at clone's branch, and goes straight to a call. Other
 * assembly clears the frame pointer only to compute with it.
 */
static void step_in_outermost(struct tracer *tracer, uint32_t index, struct frame_state state)
{
    uint32_t next = flow_graph_next(tracer->graph, index);
    enum flow flow = node_at(tracer, index)->instruction.flow;
    bool starts_midway = !tracer->states[index].state.is_outermost &&
                         !node_at(tracer, index)->is_entry && index &&
                         node_at(tracer, index - 1)->instruction.flow == FLOW_ON;
    tracer->has_failed |=
        tracer->is_guess || starts_midway || flow == FLOW_RETURN || flow == FLOW_BRANCH;
    tracer->states[index].state = state;
    if (next != NO_NODE && flow != FLOW_CALL && !node_at(tracer, next)->is_entry &&
        !tracer->states[next].trace)
        record(tracer, next, state);
}

static void call(struct tracer *tracer, const struct flow_node *node, struct frame_state state,
                 uint32_t next)
{
    bool is_misaligned = !frame_state_has_frame(state) && state.height % STACK_ALIGNMENT;
    /* A compiler leaves the stack misaligned only for a callee that it has seen. */
    bool may_be_misaligned = node->target != NO_NODE && !node_at(tracer, node->target)->is_exported;
    tracer->has_calls = true;
    tracer->has_misaligned_calls |= is_misaligned;
    tracer->has_failed |= (tracer->is_guess && is_misaligned && !may_be_misaligned) ||
                          (next != NO_NODE && !VECTOR_PUSH(&tracer->after_calls, next));
}

/* The loader hands over to the program in this way. What comes before is an ordinary function. */
static bool leaves_stack(const struct tracer *tracer, const struct flow_node *node, uint32_t next)
{
    return node->instruction.sp_effect == SP_CHANGED && next != NO_NODE &&
           node_at(tracer, next)->instruction.flow == FLOW_INDIRECT_JUMP;
}

static void step(struct tracer *tracer, uint32_t index)
{
    const struct flow_node *node = node_at(tracer, index);
    enum flow flow = node->instruction.flow;
    uint32_t next = flow_graph_next(tracer->graph, index);
    struct frame_state state = tracer->states[index].state;
    if (!frame_state_apply(&state, &node->instruction, tracer->graph->is_arm64)) {
        tracer->has_failed |= !leaves_stack(tracer, node, next);
    } else if (state.is_outermost) {
        step_in_outermost(tracer, index, state);
    } else if (flow == FLOW_RETURN) {
        tracer->has_failed |= !frame_state_equals(state, tracer->at_entry);
        tracer->is_confirmed = true;
    } else if (flow == FLOW_CALL) {
        call(tracer, node, state, next);
    } else if (flow == FLOW_INDIRECT_JUMP) {
        tracer->has_tail_call |= frame_state_equals(state, tracer->at_entry);
    } else {
        if (flow == FLOW_JUMP || flow == FLOW_BRANCH)
            jump(tracer, node, state);
        if (next != NO_NODE)
            arrive(tracer, next, state);
    }
}

/* Whether a call leads out of the graph, as to abort by the PLT, and padding follows it. */
static bool may_end_function(const struct tracer *tracer, uint32_t index)
{
    const struct flow_node *node = node_at(tracer, index);
    return flow_node_calls_out(node) && !node->is_final_call && !node->is_last &&
           node[1].instruction.flow == FLOW_PADDING;
}

/* If what follows a call is known to be other code, the call does not return. */
static void return_from_call(struct tracer *tracer, uint32_t next)
{
    if (may_end_function(tracer, next - 1))
        return;
    struct frame_state state = tracer->states[next - 1].state;
    uint32_t code = next;
    while (node_at(tracer, code)->instruction.flow == FLOW_PADDING &&
           !node_at(tracer, code)->is_last && spend(&tracer->allowance, 1))
        code++;
    if (!node_at(tracer, code)->is_entry && fits(tracer, code, state))
        arrive(tracer, next, state);
}

/*
 * A function that never returns has no other proof than that its calls find the stack aligned. One
 * that only jumps through a pointer could also be a case that ends in a switch.
 */
static bool is_proven(const struct tracer *tracer, enum start start)
{
    if (start == START_ENTRY || tracer->is_confirmed)
        return true;
    if (start == START_CASE)
        return false;
    return tracer->has_calls ? !tracer->has_misaligned_calls
                             : tracer->has_tail_call && start == START_FUNCTION;
}

static bool trace(struct tracer *tracer, uint32_t index, struct frame_state state, enum start start)
{
    tracer->trace++;
    tracer->reached.count = tracer->pending.count = tracer->after_calls.count = 0;
    tracer->is_guess = start != START_ENTRY;
    tracer->has_failed = tracer->is_confirmed = false;
    tracer->has_calls = tracer->has_misaligned_calls = tracer->has_tail_call = false;
    record(tracer, index, state);
    /* Jumps first, since they are sure, and a call may not return. */
    while (!tracer->has_failed && (tracer->pending.count || tracer->after_calls.count)) {
        if (!spend(&tracer->allowance, 1))
            tracer->has_failed = true;
        else if (tracer->pending.count)
            step(tracer, tracer->pending.items[--tracer->pending.count]);
        else
            return_from_call(tracer, tracer->after_calls.items[--tracer->after_calls.count]);
    }
    if (!tracer->has_failed && is_proven(tracer, start))
        return true;
    VECTOR_FOR_EACH (reached, &tracer->reached)
        tracer->states[*reached].trace = 0;
    return false;
}

static void add_switch(struct switches *switches, struct frame_state state)
{
    for (size_t i = 0; i < switches->count; i++)
        if (frame_state_equals(switches->states[i], state))
            return;
    if (switches->count < MAX_SWITCHES)
        switches->states[switches->count++] = state;
}

/* As the rest of the function before, as a case of one of its switches, or as a new function. */
static void guess(struct tracer *tracer, uint32_t index, uint32_t before, struct switches *switches)
{
    if (before != NO_NODE && tracer->states[before].trace && may_end_function(tracer, before) &&
        trace(tracer, index, tracer->states[before].state, START_CASE))
        return;
    for (size_t i = 0; i < switches->count; i++)
        if (trace(tracer, index, switches->states[i], START_CASE))
            return;
    if (trace(tracer, index, tracer->at_entry,
              switches->count ? START_FUNCTION_AFTER_SWITCH : START_FUNCTION))
        switches->count = 0;
}

static void trace_what_is_left(struct tracer *tracer)
{
    struct switches switches = {0};
    bool is_fallen_into = false;
    uint32_t before = NO_NODE; /* the last instruction that was not padding */
    for (uint32_t index = 0; index < tracer->graph->nodes.count; index++) {
        const struct flow_node *node = node_at(tracer, index);
        const struct traced_state *known = &tracer->states[index];
        enum flow flow = node->instruction.flow;
        if (flow == FLOW_PADDING && !node->is_entry)
            continue;
        if (node->is_entry)
            switches.count = 0;
        else if (!known->trace && !is_fallen_into)
            guess(tracer, index, before, &switches);
        if (known->trace && flow == FLOW_INDIRECT_JUMP &&
            !frame_state_equals(known->state, tracer->at_entry))
            add_switch(&switches, known->state);
        is_fallen_into = flow_graph_next(tracer->graph, index) != NO_NODE &&
                         !(known->trace && flow == FLOW_CALL);
        before = index;
    }
}

struct traced_state *frames_trace(const struct flow_graph *graph)
{
    struct tracer tracer = {.graph = graph,
                            .states = calloc(graph->nodes.count + 1, sizeof(*tracer.states)),
                            .at_entry = frame_state_at_entry(graph->is_arm64),
                            .allowance = (graph->nodes.count + 1) * STEPS_PER_NODE};
    if (!tracer.states)
        return NULL;
    for (uint32_t index = 0; index < graph->nodes.count; index++)
        if (node_at(&tracer, index)->is_entry)
            trace(&tracer, index, tracer.at_entry, START_ENTRY);
    for (int pass = 0; pass < GUESSING_PASSES; pass++)
        trace_what_is_left(&tracer);
    VECTOR_FREE(&tracer.reached);
    VECTOR_FREE(&tracer.pending);
    VECTOR_FREE(&tracer.after_calls);
    return tracer.states;
}
