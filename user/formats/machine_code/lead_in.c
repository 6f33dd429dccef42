#include "formats/machine_code/lead_in.h"

#include "formats/machine_code/instruction.h"

enum {
    MAX_OFFERS = 2048,
    MAX_COST = 4 << 20,
};

struct walk {
    struct lead_in_graph *graph;
    size_t queued, limit;
    uint32_t queue[MAX_OFFERS];
};

void lead_in_graph_free(struct lead_in_graph *graph)
{
    VECTOR_FREE(&graph->steps);
    VECTOR_FREE(&graph->jumps);
    graph->size = 0;
}

void lead_in_graph_build(struct lead_in_graph *graph, struct span bytes, bool is_arm64)
{
    if (bytes.size > MAX_LEAD_IN_CODE)
        return;
    for (struct cursor code = cursor_over(bytes); cursor_left(&code);) {
        uint32_t offset = (uint32_t)code.at;
        struct instruction next = (is_arm64 ? arm64_decode : x86_decode)(&code, offset);
        bool jumps = next.flow == FLOW_BRANCH || next.flow == FLOW_JUMP;
        bool goes_on = next.flow == FLOW_ON || next.flow == FLOW_PADDING ||
                       next.flow == FLOW_BRANCH || next.flow == FLOW_CALL;
        struct lead_in_jump jump = {next.target, graph->steps.count};
        if ((jumps && !VECTOR_PUSH(&graph->jumps, jump)) ||
            !VECTOR_PUSH(&graph->steps, (struct lead_in_step){offset, goes_on, false, false})) {
            lead_in_graph_free(graph);
            return;
        }
    }
    VECTOR_SORT(&graph->jumps, compare_first_u64);
    graph->size = (uint32_t)bytes.size;
}

static size_t count_steps_up_to(const struct lead_in_graph *graph, uint32_t offset)
{
    size_t low = 0;
    for (size_t high = graph->steps.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (graph->steps.items[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void enqueue(struct walk *walk, size_t index)
{
    struct lead_in_step *step = &walk->graph->steps.items[index];
    if (step->is_queued || walk->queued == walk->limit)
        return;
    walk->queue[walk->queued++] = (uint32_t)index;
    step->is_queued = true;
}

static void enqueue_predecessors(struct walk *walk, size_t index)
{
    const struct lead_in_graph *graph = walk->graph;
    uint64_t offset = graph->steps.items[index].offset;
    if (index && graph->steps.items[index - 1].goes_on)
        enqueue(walk, index - 1);
    for (size_t i = VECTOR_RANK(&graph->jumps, offset);
         i > 0 && graph->jumps.items[i - 1].target == offset; i--)
        enqueue(walk, graph->jumps.items[i - 1].from);
}

static bool offer(struct walk *walk, struct lead_in_search search, uint32_t offset)
{
    size_t before = count_steps_up_to(walk->graph, offset);
    for (size_t next = 0; next < walk->limit; next++) {
        /* Only a switch or an exception leads to what has been seen so far. */
        while (next == walk->queued && before)
            enqueue(walk, --before);
        if (next == walk->queued)
            return false;
        struct lead_in_step *step = &walk->graph->steps.items[walk->queue[next]];
        if (!step->was_refused && search.accept(step->offset, search.context))
            return true;
        step->was_refused = true;
        enqueue_predecessors(walk, walk->queue[next]);
    }
    return false;
}

bool lead_in_find(struct lead_in_graph *graph, struct lead_in_search search, uint32_t offset)
{
    size_t affordable = MAX_COST / (search.cost + 1);
    struct walk walk = {.graph = graph, .limit = affordable < MAX_OFFERS ? affordable : MAX_OFFERS};
    bool is_found = offset < graph->size && offer(&walk, search, offset);
    for (size_t i = 0; i < walk.queued; i++)
        graph->steps.items[walk.queue[i]].is_queued = false;
    return is_found;
}
