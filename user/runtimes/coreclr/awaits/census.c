#include "runtimes/coreclr/awaits/reading.h"

#include "base/draw.h"

#define THREADS_LAST (20 * MILLISECOND) /* so that a retry need not list them */
#define POOL_LASTS (100 * MILLISECOND)
#define ENOUGH_SHARE 0.75

enum {
    READINGS_UNTIL_DULL = 4,
    ROOTS_UNTIL_DULL = 16,
    MAX_DULL_TYPES = 1024,
    MOST_WALKS_IF_RARE = 2,
    /* Levels of the draw. One chain among many like it matters less than one of its own kind. */
    LEVEL_RARE = 0,
    LEVEL_USUAL = 2,
    LEVEL_DULL = 6,
    READS_PER_CLOCK = 32,
    MOST_LATE_READS = 1024,
    READS_PER_JOINT = 3,
    READS_PER_CONFIRMATION = 10, /* for each that it takes itself */
    FEWEST_WALKS = 32,           /* of a reading whose tries are all cut short */
    MOST_POOLED_TRIES = 6,
};

void census_free(struct census *census)
{
    heap_scan_free(&census->scan);
    await_types_free(&census->types);
    VECTOR_FREE(&census->tops);
    VECTOR_FREE(&census->sockets);
    id_map_free(&census->dull_types);
    VECTOR_FREE(&census->contexts.all);
    id_map_free_pointers(&census->sites);
    intern_free(&census->chains);
    VECTOR_FREE(&census->counts);
}

/* Loops stop by themselves when time is up. This ends the lists that a process can make long. */
static bool count_read(void *context, uint64_t address, void *to, size_t size)
{
    struct await_reading *reading = context;
    if (++reading->reads % READS_PER_CLOCK == 0 && !reading_may_go_on(reading))
        reading->late_reads += READS_PER_CLOCK;
    return reading->late_reads < MOST_LATE_READS &&
           remote_read(reading->is_in_chain ? &reading->cached : &reading->request->clr.memory,
                       address, to, size);
}

static struct word_meaning classify(void *context, uint64_t word)
{
    struct await_reading *reading = context;
    return await_types_classify(&reading->census->types, &reading->clr, word);
}

static bool may_go_on(void *reading)
{
    return reading_may_go_on(reading);
}

/* Each new connection brings new roots, which would be gone before they are known as dull. */
static void rate_type(struct census *census, uint64_t type, bool is_dull)
{
    uint64_t roots = id_map_get(&census->dull_types, type);
    if (!is_dull)
        id_map_remove(&census->dull_types, type);
    else if (roots || census->dull_types.count < MAX_DULL_TYPES)
        id_map_put(&census->dull_types, type, roots + 1); /* a failure only costs precision */
}

/* Takes in what the caller has said of the last reading's chains, and forgets them. */
static void clear_chains(struct census *census)
{
    VECTOR_FOR_EACH (top, &census->tops) {
        if (!top->chain)
            continue;
        const struct chain_count *count = &census->counts.items[top->chain - 1];
        top->is_rare = !count->is_dull && count->walks <= MOST_WALKS_IF_RARE;
        rate_type(census, top->type, count->is_dull);
        if (!count->is_dull)
            top->dull_readings = 0;
        else if (top->dull_readings < READINGS_UNTIL_DULL)
            top->dull_readings++;
        top->chain = 0;
    }
    intern_free(&census->chains);
    census->counts.count = 0;
    census->lacks_field = false;
}

/* What the last tries have pooled stays, if they were just now. */
static void begin_try(struct census *census)
{
    if (census->pool.tries && clock_now() - census->pool.since < POOL_LASTS)
        return;
    census->pool = (struct walk_pool){clock_now(), 0, 0, 0};
    clear_chains(census);
}

/* After each update. */
static void drop_moved_tops(struct census *census)
{
    VECTOR_FOR_EACH (top, &census->tops)
        top->is_gone |= !heap_scan_has_kept(&census->scan, top->address);
}

/* Those that were known before this reading count once each. */
static void keep_tops(struct await_reading *reading)
{
    struct census *census = reading->census;
    size_t count = 0;
    VECTOR_FOR_EACH (top, &census->tops) {
        if (top->is_gone)
            continue;
        top->weight = 1;
        top->was_drawn = top->is_new = false;
        census->tops.items[count++] = *top;
        reading->is_out_of_memory |= !id_map_put(&reading->tops, top->address, count);
    }
    census->tops.count = count;
}

static bool follow_threads(struct await_reading *reading)
{
    struct census *census = reading->census;
    if (clock_now() - census->contexts_found_at <= THREADS_LAST)
        return true;
    bool is_done = clr_find_allocation_contexts(&reading->clr, &census->contexts) &&
                   reading_may_go_on(reading);
    census->contexts_found_at = is_done ? clock_now() : 0;
    return is_done;
}

/* False if a GC has come since the last update. */
static bool update_again(struct await_reading *reading)
{
    struct census *census = reading->census;
    uint64_t collections = census->scan.collections;
    if (!heap_scan_update(&census->scan, &census->gc, &reading->clr.memory))
        return false;
    drop_moved_tops(census);
    return census->scan.collections == collections;
}

static struct heap_run run_of(struct await_reading *reading)
{
    const struct pending_query *query = reading->request->query;
    return (struct heap_run){.gc = &reading->census->gc,
                             .memory = &reading->clr.memory,
                             .visitor = {classify, tops_visit, may_go_on, reading},
                             .budget = query->heap_bytes,
                             .survivor_budget = query->survivor_bytes};
}

static void end_run(struct await_reading *reading, const struct heap_run *run)
{
    struct census *census = reading->census;
    struct pending_query *query = reading->request->query;
    VECTOR_FOR_EACH (top, &census->tops)
        top->is_gone |= heap_scan_is_in_gap(&census->scan, top->address);
    query->is_sampled |= run->is_sampled;
    query->is_thin |= run->is_thin;
    query->backlog = heap_scan_backlog(&census->scan);
}

static bool find_old_tops(struct await_reading *reading)
{
    struct heap_run run = run_of(reading);
    bool is_done = heap_scan_old(&reading->census->scan, &run);
    end_run(reading, &run);
    return is_done;
}

static bool find_young_tops(struct await_reading *reading, bool only_newest)
{
    struct census *census = reading->census;
    struct heap_ranges contexts = {0};
    struct heap_run run = run_of(reading);
    run.only_newest = only_newest;
    if (!only_newest)
        sockets_find_tops(reading);
    bool is_done = clr_add_allocation_contexts(&reading->clr, &census->contexts, &contexts) &&
                   heap_scan_young(&census->scan, &run, &contexts);
    VECTOR_FREE(&contexts.sorted);
    end_run(reading, &run);
    return is_done;
}

/* A GC may move a joint and leave its tops. And one that has ended or was left makes them roots. */
static void link_joints(struct await_reading *reading)
{
    struct census *census = reading->census;
    struct draw draw = {0};
    VECTOR_FOR_EACH (top, &census->tops)
        draw_add(&draw, 0, top->joint && !top->is_gone ? READS_PER_JOINT : 0);
    draw_plan(&draw, reading->request->query->chain_reads / 2);
    VECTOR_FOR_EACH (top, &census->tops) {
        struct object object;
        if (top->joint && !top->is_gone && draw_next(&draw, 0) > 0 && reading_may_go_on(reading))
            tops_refresh(reading, top, &object);
        if (!top->joint || top->is_gone)
            continue;
        top->next_sibling = (uint32_t)id_map_get(&reading->joints, top->joint);
        reading->is_out_of_memory |=
            !id_map_put(&reading->joints, top->joint, (uint64_t)(top - census->tops.items) + 1);
    }
}

static bool is_counted_root(const struct chain_top *top)
{
    return !top->joint && !top->is_gone && !top->was_drawn && top->weight > 0;
}

static unsigned level_of(const struct census *census, const struct chain_top *top)
{
    if (top->is_rare)
        return LEVEL_RARE;
    bool is_dull = top->dull_readings == READINGS_UNTIL_DULL ||
                   id_map_get(&census->dull_types, top->type) >= ROOTS_UNTIL_DULL;
    return is_dull ? LEVEL_DULL : LEVEL_USUAL;
}

struct drawn_roots {
    VECTOR(struct drawn_root {
        struct chain_top *top;
        double weight;
    }) shuffled;
    size_t sure; /* how many were walked with no GC */
};

static void draw_roots(struct await_reading *reading, struct drawn_roots *roots)
{
    struct census *census = reading->census;
    struct pending_query *query = reading->request->query;
    struct draw draw = {0};
    VECTOR_FOR_EACH (top, &census->tops)
        draw_add(&draw, level_of(census, top), is_counted_root(top) ? top->reads : 0);
    draw_plan(&draw, query->chain_reads);
    VECTOR_FOR_EACH (top, &census->tops) {
        if (!is_counted_root(top))
            continue;
        struct drawn_root root = {top, draw_next(&draw, level_of(census, top))};
        top->was_drawn = true;
        query->is_sampled |= root.weight != 1;
        if (root.weight <= 0)
            continue;
        if (!VECTOR_PUSH(&roots->shuffled, root)) {
            reading->is_out_of_memory = true;
            return;
        }
        size_t other = (size_t)(random_fraction() * (double)roots->shuffled.count);
        roots->shuffled.items[roots->shuffled.count - 1] = roots->shuffled.items[other];
        roots->shuffled.items[other] = root;
    }
}

static void walk_root(struct await_reading *reading, struct drawn_root drawn)
{
    struct chain_top *top = drawn.top;
    struct object root;
    reading_enter_chain(reading);
    if (tops_refresh(reading, top, &root) && !top->joint) {
        top->chain = walk_down(reading, &root, drawn.weight * top->weight, top->is_new);
        top->dull_readings = top->chain ? top->dull_readings : 0;
    }
    uint64_t reads = reading_leave_chain(reading);
    top->reads = (uint16_t)(reads < UINT8_MAX ? reads : UINT8_MAX);
}

/* False if a GC has come, or time is up. Otherwise what was walked until now is sure. */
static bool confirm_walks(struct await_reading *reading)
{
    struct census *census = reading->census;
    if (live_gc_clock(&census->gc, &reading->clr.memory) != census->clock ||
        !reading_may_go_on(reading))
        return false;
    VECTOR_FOR_EACH (count, &census->counts) {
        count->count += count->unsure;
        count->unsure = 0;
    }
    return true;
}

/* Walks on up to a root. False if it had to stop; those after the last sure one do not count. */
static bool walk_roots(struct await_reading *reading, struct drawn_roots *roots, size_t end)
{
    uint64_t before = reading->reads;
    if (!confirm_walks(reading))
        return false;
    uint64_t batch = READS_PER_CONFIRMATION * (reading->reads - before);
    for (size_t next = roots->sure; next < end; roots->sure = next) {
        for (before = reading->reads;
             next < end && reading->reads - before < batch && reading_may_go_on(reading);)
            walk_root(reading, roots->shuffled.items[next++]);
        if (!confirm_walks(reading))
            return false;
    }
    return true;
}

/*
 * The order of the walks is random, so each try that a GC stops is a sample of the chains. One is
 * often too small to stand for the rest. Returns whether those so far are enough, together.
 */
static bool pool_walks(struct census *census, size_t walks, size_t roots)
{
    struct walk_pool *pool = &census->pool;
    pool->share += walks ? (double)walks / (double)roots : 0;
    pool->walks += walks;
    pool->tries++;
    bool is_enough = pool->walks >= FEWEST_WALKS &&
                     (pool->share >= ENOUGH_SHARE || pool->tries >= MOST_POOLED_TRIES);
    VECTOR_FOR_EACH (each, &census->counts) {
        each->pooled += each->count;
        each->count = is_enough ? each->pooled / pool->share : 0;
        each->unsure = 0;
    }
    return is_enough;
}

/*
 * A reading takes time, on a busy machine much. A chain counts if it began before the heap's last
 * update, and has not ended when it is walked. So that update is in the middle of the walks.
 */
static bool count_chains(struct await_reading *reading)
{
    struct drawn_roots roots = {0}, newest = {0};
    link_joints(reading);
    draw_roots(reading, &roots);
    size_t count = roots.shuffled.count;
    bool is_whole = walk_roots(reading, &roots, count / 2) && update_again(reading) &&
                    walk_roots(reading, &roots, count);
    if (is_whole && find_young_tops(reading, true)) {
        draw_roots(reading, &newest);
        walk_roots(reading, &newest, newest.shuffled.count);
    }
    VECTOR_FREE(&roots.shuffled);
    VECTOR_FREE(&newest.shuffled);
    if (!is_whole && !pool_walks(reading->census, roots.sure, count))
        return false;
    reading->census->pool.tries = 0;
    reading->request->query->is_sampled |= !is_whole;
    return true;
}

/* What was read in vain must not be taken for no type, or no method. */
static void forget_findings(struct census *census)
{
    await_types_free(&census->types);
    id_map_free_pointers(&census->sites);
}

enum pending_result census_read(struct census *census, const struct census_request *request)
{
    struct await_reading reading = {census, request, request->clr, .setbacks = *request->setbacks};
    const struct remote_memory *memory = &reading.clr.memory;
    uint64_t clock = live_gc_clock(&census->gc, &request->clr.memory);
    reading.clr.memory = (struct remote_memory){count_read, &reading};
    if (!clock)
        return PENDING_IN_PAUSE;
    if (!heap_scan_update(&census->scan, &census->gc, memory))
        return reading_may_go_on(&reading) && live_gc_clock(&census->gc, memory) == clock
                   ? PENDING_UNREADABLE
                   : PENDING_INTERRUPTED;
    census->clock = census->scan.clock;
    reading.cached = page_cache_open(&reading.chain_pages, request->clr.memory);
    begin_try(census);
    await_types_trim(&census->types, census->scan.collections != census->trimmed_at);
    census->trimmed_at = census->scan.collections;
    drop_moved_tops(census);
    keep_tops(&reading);
    bool is_done = find_old_tops(&reading) && follow_threads(&reading) && update_again(&reading) &&
                   find_young_tops(&reading, false) && confirm_walks(&reading) &&
                   count_chains(&reading);
    if (*request->setbacks != reading.setbacks || reading.late_reads >= MOST_LATE_READS)
        forget_findings(census);
    page_cache_free(&reading.chain_pages);
    id_map_free(&reading.tops);
    id_map_free(&reading.joints);
    id_map_free(&reading.routes);
    return is_done ? PENDING_READ : PENDING_INTERRUPTED;
}
