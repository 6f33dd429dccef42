#include "capture/levels/touched_pages.h"

#include "bpf/abi/pages.h"
#include "process/procfs.h"
#include "process/resident_pages.h"
#include "system/file.h"

enum {
    MAX_CHUNKS = 128 * 1024,
};

_Static_assert((int)CHUNK_PAGES <= PAGES_AT_ONCE, "a chunk is read at once");

struct chunk_owners {
    uint64_t number;
    struct page_owner {
        struct trace trace; /* held; zeroed if there is none */
        enum {
            PAGE_TOUCHED,
            PAGE_RESIDENT,
            PAGE_ABSENT, /* at one check, at which its fault may have been under way */
        } state;
    } of[CHUNK_GROUPS];
};

static void set_owner(struct page_owner *owner, struct model *model, struct trace trace)
{
    model_hold(model, trace);
    model_release(model, owner->trace);
    *owner = (struct page_owner){trace, PAGE_TOUCHED};
}

static void chunk_free(struct chunk_owners *chunk, struct model *model)
{
    for (size_t i = 0; i < CHUNK_GROUPS; i++)
        model_release(model, chunk->of[i].trace);
    free(chunk);
}

void touched_pages_free(struct touched_pages *pages, struct model *model)
{
    size_t position = 0;
    for (struct chunk_owners *chunk; (chunk = id_map_next_pointer(&pages->chunks, &position));)
        chunk_free(chunk, model);
    id_map_free(&pages->chunks);
    VECTOR_FREE(&pages->heap.areas);
}

/* A chunk's first fault owns each of its pages that gets no fault of its own, as in a huge page. */
void touched_pages_add(struct touched_pages *pages, struct model *model,
                       const struct sample_record *record, struct trace trace)
{
    uint64_t page = record->weights.place, number = page / CHUNK_PAGES;
    struct chunk_owners *chunk = id_map_get_pointer(&pages->chunks, number + 1);
    if (!chunk && (pages->chunks.count >= MAX_CHUNKS ||
                   !(chunk = id_map_put_new(&pages->chunks, number + 1, sizeof(*chunk))))) {
        pages->is_full = true;
        return;
    }
    chunk->number = number;
    for (size_t i = 0; i < CHUNK_GROUPS; i++)
        if (record->key.step == STEP_CHUNK || i == page % CHUNK_PAGES / GROUP_PAGES)
            set_owner(&chunk->of[i], model, trace);
}

static bool is_in_heap(const struct touched_pages *pages, uint64_t address)
{
    size_t rank = VECTOR_RANK(&pages->heap.areas, address);
    return rank && address < pages->heap.areas.items[rank - 1].end;
}

/* False while it is not known where a heap is that dotprof should be able to find. */
static bool find_heap(struct touched_pages *pages, struct target *target, struct notes *notes)
{
    struct heap_extent extent = {0};
    if (!target->runtime)
        return true;
    bool is_readable = target->runtime->read_heap_extent && !target->names.problem;
    if (is_readable && target->runtime->read_heap_extent(&target->names, &extent)) {
        VECTOR_FREE(&pages->heap.areas);
        pages->heap = extent.reserved;
        return true;
    }
    VECTOR_FREE(&extent.reserved.areas);
    if (!is_readable && !pages->heap.areas.count && target->runtime_stack)
        note_about(notes, NOTE_EVENTS_LIMITED, &target->process,
                   "its native memory includes its GC's heap, which dotprof cannot tell apart; "
                   "`dotprof doctor` says why");
    return !is_readable || pages->heap.areas.count;
}

/* Returns whether any of its pages still has an owner. */
static bool check_chunk(const struct touched_pages *pages, struct chunk_owners *chunk,
                        const bool *is_own, struct model *model)
{
    bool has_owner = false;
    for (size_t i = 0; i < CHUNK_GROUPS; i++) {
        struct page_owner *owner = &chunk->of[i];
        uint64_t page = sampled_page_of(chunk->number * CHUNK_GROUPS + i);
        bool is_resident = is_own[page % CHUNK_PAGES];
        if ((!is_resident && owner->state == PAGE_ABSENT) || is_in_heap(pages, page * page_size()))
            set_owner(owner, model, (struct trace){0});
        owner->state = is_resident ? PAGE_RESIDENT : PAGE_ABSENT;
        has_owner |= trace_is_whole(owner->trace);
    }
    return has_owner;
}

void touched_pages_check(struct touched_pages *pages, struct target *target, struct notes *notes)
{
    struct model *model = target->names.context->model;
    VECTOR(struct chunk_owners *) unowned = {0};
    size_t position = 0;
    if (pages->is_full)
        note_about(notes, NOTE_EVENTS_MISSING, &target->process,
                   "some native memory is missing: it is spread over more than %d chunks of 512 "
                   "pages; use a shorter capture",
                   MAX_CHUNKS);
    pages->is_full = false;
    if (!pages->chunks.count || !find_heap(pages, target, notes))
        return;
    SCOPED_FD pagemap = resident_pages_open(&target->process);
    if (pagemap < 0 && procfs_is_live(target->process.directory))
        note_about(notes, NOTE_EVENTS_MISSING, &target->process,
                   "its native memory is missing: its page map cannot be read; that needs "
                   "CAP_SYS_PTRACE, and a process that maps no remote file");
    for (struct chunk_owners *chunk;
         pagemap >= 0 && (chunk = id_map_next_pointer(&pages->chunks, &position));) {
        bool is_own[CHUNK_PAGES];
        if (!resident_pages_read_own(pagemap, chunk->number * CHUNK_PAGES * page_size(),
                                     CHUNK_PAGES, is_own))
            continue;
        if (!check_chunk(pages, chunk, is_own, model))
            (void)VECTOR_PUSH(&unowned, chunk);
    }
    VECTOR_FOR_EACH (chunk, &unowned) {
        id_map_remove(&pages->chunks, (*chunk)->number + 1);
        chunk_free(*chunk, model);
    }
    VECTOR_FREE(&unowned);
}

void touched_pages_report(const struct touched_pages *pages, int pid, struct event_context context)
{
    size_t position = 0;
    struct observation seen = {.event = EVENT_NATIVE,
                               .pid = pid,
                               .values.of[VALUE_RESIDENT_SPACE] =
                                   (int64_t)(GROUP_PAGES * page_size())};
    for (struct chunk_owners *chunk; (chunk = id_map_next_pointer(&pages->chunks, &position));)
        for (size_t i = 0; i < CHUNK_GROUPS; i++)
            if (chunk->of[i].state == PAGE_RESIDENT &&
                trace_is_whole(seen.trace = chunk->of[i].trace))
                event_emit(context, &seen);
}
