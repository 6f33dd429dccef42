#include "formats/machine_code/lead_in.h"

#include "base/vector.h"
#include "formats/machine_code/instruction.h"

enum {
    MAX_OFFERS = 2048,
    MAX_COST = 4 << 20,
};

struct step {
    uint64_t offset;
    bool goes_on, is_queued;
};

struct jump {
    uint64_t target;
    size_t from; /* a step's index */
};

struct walk {
    VECTOR(struct step) steps;
    VECTOR(struct jump) jumps;
    size_t queue[MAX_OFFERS], queued, limit;
};

static bool decode(struct walk *walk, const struct lead_in_search *search)
{
    for (struct cursor code = cursor_over(search->code); cursor_left(&code) && !code.failed;) {
        uint32_t offset = (uint32_t)code.at;
        struct instruction next = (search->is_arm64 ? arm64_decode : x86_decode)(&code, offset);
        bool jumps = next.flow == FLOW_BRANCH || next.flow == FLOW_JUMP;
        bool goes_on = next.flow == FLOW_ON || next.flow == FLOW_PADDING ||
                       next.flow == FLOW_BRANCH || next.flow == FLOW_CALL;
        if ((jumps && !VECTOR_PUSH(&walk->jumps, (struct jump){next.target, walk->steps.count})) ||
            !VECTOR_PUSH(&walk->steps, (struct step){offset, goes_on, false}))
            return false;
    }
    VECTOR_SORT(&walk->jumps, compare_first_u64);
    return walk->steps.count > 0;
}

static void enqueue(struct walk *walk, size_t index)
{
    struct step *step = &walk->steps.items[index];
    if (!step->is_queued && walk->queued < walk->limit)
        walk->queue[walk->queued++] = index;
    step->is_queued = true;
}

static void enqueue_predecessors(struct walk *walk, size_t index)
{
    uint64_t offset = walk->steps.items[index].offset;
    if (index && walk->steps.items[index - 1].goes_on)
        enqueue(walk, index - 1);
    for (size_t i = VECTOR_RANK(&walk->jumps, offset);
         i > 0 && walk->jumps.items[i - 1].target == offset; i--)
        enqueue(walk, walk->jumps.items[i - 1].from);
}

static bool offer(struct walk *walk, const struct lead_in_search *search, uint32_t offset)
{
    size_t before = VECTOR_RANK(&walk->steps, offset);
    for (size_t next = 0; next < walk->limit; next++) {
        /* Only a switch or an exception leads to what has been seen so far. */
        while (next == walk->queued && before)
            enqueue(walk, --before);
        if (next == walk->queued)
            return false;
        if (search->accept((uint32_t)walk->steps.items[walk->queue[next]].offset, search->context))
            return true;
        enqueue_predecessors(walk, walk->queue[next]);
    }
    return false;
}

bool lead_in_find(const struct lead_in_search *search, uint32_t offset)
{
    size_t affordable = MAX_COST / (search->cost + 1);
    struct walk walk = {.limit = affordable < MAX_OFFERS ? affordable : MAX_OFFERS};
    bool is_found = offset < search->code.size && search->code.size <= MAX_LEAD_IN_CODE &&
                    decode(&walk, search) && offer(&walk, search, offset);
    VECTOR_FREE(&walk.steps);
    VECTOR_FREE(&walk.jumps);
    return is_found;
}
