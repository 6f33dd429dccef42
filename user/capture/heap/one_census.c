/* Takes one census of one process, within its limits, and notes what it lacks. */
#include "capture/heap/surveyed_heap.h"

#include "base/clock.h"
#include "process/procfs.h"
#include "report/quantity.h"

#include <malloc.h>
#include <unistd.h>

#define PROGRESS_INTERVAL (100 * MILLISECOND)
#define PAUSE_POLL (MILLISECOND / 4)
#define LONGEST_PAUSE (30 * SECOND)
#define LONGEST_CENSUS (20 * 60 * SECOND)
#define USUAL_MEMORY (UINT64_C(2) << 30)
#define UNTOUCHED_HEAP (UINT64_C(4) << 30) /* large arrays that are all zeros */

enum {
    MOST_TYPE_MEMORY = 512 << 20,
    RESERVE = 16 << 20, /* for names and results */
    READS_PER_BYTE = 4,
    MOST_WORDS = 200 << 20,
    EXTENT_TRIES = 100,
    NOTABLE_FRACTION = 200,
    UNKNOWN_FRACTION = 5, /* of the heap, for old objects without a holder */
};

struct taking {
    struct heap_survey *survey;
    struct surveyed_heap *heap;
    struct taken_census *census;
    int64_t started, told_at, waiting_since, waited_at;
    uint64_t waited_for; /* the progress then */
    const char *problem; /* why it was stopped */
};

static bool progress(void *context, enum heap_phase phase, uint64_t done, uint64_t all)
{
    struct taking *taking = context;
    const struct heap_options *options = taking->survey->options;
    int64_t now = clock_now();
    /* It is the same pause for as long as nothing else gets done. */
    if (phase == HEAP_WAITING) {
        taking->waiting_since = now - taking->waited_at < SECOND && taking->waited_for == done
                                    ? taking->waiting_since
                                    : now;
        taking->waited_at = now;
        taking->waited_for = done;
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_POLL}, NULL);
    }
    if (now - taking->told_at < PROGRESS_INTERVAL)
        return true;
    taking->told_at = now;
    if (!options->may_go_on(options->context,
                            (struct heap_progress){&taking->heap->process, phase, done, all})) {
        taking->survey->is_stopped = true;
        taking->problem = "dotprof was told to stop";
    } else if (!procfs_is_live(taking->heap->process.directory)) {
        taking->problem = "it has exited";
    } else if (phase == HEAP_WAITING && now - taking->waiting_since > LONGEST_PAUSE) {
        taking->problem =
            "a GC's pause has lasted for 30 s; `dotprof threads` shows what holds it up";
    } else if (now - taking->started > LONGEST_CENSUS) {
        taking->problem = "that took over 20 minutes";
    }
    return !taking->problem;
}

static void find_stacks(void *context, struct thread_stacks *stacks)
{
    thread_stacks_read(stacks, &((struct taking *)context)->heap->process);
}

static void add_row(void *context, const struct heap_row *row)
{
    struct taking *taking = context;
    taking->survey->is_out_of_memory |= !VECTOR_PUSH(&taking->census->rows, *row);
}

/* Half of what the machine and dotprof's cgroups have left, since the process may share those. */
static uint64_t memory_at_hand(struct process *self)
{
    struct limited_cgroups limits;
    memory_limits_open(&limits, self);
    struct memory_limit limit = memory_limits_read(&limits);
    limited_cgroups_close(&limits);
    int64_t left = machine_memory_left();
    if (limit.most && limit.most - limit.used < left)
        left = limit.most > limit.used ? limit.most - limit.used : 0;
    return (uint64_t)left / 2 < USUAL_MEMORY ? (uint64_t)left / 2 : USUAL_MEMORY;
}

static uint64_t memory_for_holders(const struct heap_options *options)
{
    struct process self;
    struct memory_use own = {0};
    malloc_trim(0);
    process_init(&self, getpid());
    process_open(&self);
    memory_use_read(&self, &own);
    uint64_t most = options->most_memory ? options->most_memory : memory_at_hand(&self);
    uint64_t used = RESERVE + (options->most_memory ? (uint64_t)own.anonymous : 0);
    process_free(&self);
    return most > used ? most - used : 0;
}

/* Without W^X, the loader's heaps look like any other anonymous memory. */
static void find_type_memory(struct surveyed_heap *heap, struct memory_map *runs)
{
    struct heap_extent extent = {0};
    struct memory_map map = {0};
    for (int i = 0; i < EXTENT_TRIES && !heap->runtime->read_heap_extent(&heap->names, &extent);
         i++) {
        VECTOR_FREE(&extent.reserved.areas);
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
    }
    if (memory_map_read(&map, &heap->process, &extent.reserved)) {
        memory_map_add_resident(&map, &heap->process, MEMORY_LOADER, MOST_TYPE_MEMORY, runs);
        if (!runs->areas.count)
            memory_map_add_resident(&map, &heap->process, MEMORY_OTHER, MOST_TYPE_MEMORY, runs);
    }
    VECTOR_FREE(&extent.reserved.areas);
    VECTOR_FREE(&map.areas);
}

static void note_holders(struct notes *notes, const struct process *process,
                         const struct heap_query *query, bool has_statics)
{
    const struct heap_answer *answer = &query->answer;
    if (answer->gap == HOLDERS_TOO_LARGE)
        note_about(notes, NOTE_HOLDERS_MISSING, process,
                   "the holders need more than the %s that were left for them; raise --max-memory",
                   quantity_of((double)query->most_memory, "bytes").text);
    else if (answer->gap == HOLDERS_MOVED)
        note_about(notes, NOTE_HOLDERS_MISSING, process,
                   "it has no holders, because GCs kept moving its old objects; try again, or use "
                   "`dotprof -e live`");
    else if (answer->gap == HOLDERS_NO_ROOTS)
        note_about(notes, NOTE_HOLDERS_MISSING, process,
                   "it has no holders, because dotprof does not recognise its GC's handles; try a "
                   "newer dotprof");
    else if (answer->has_cut_roots)
        note_about(notes, NOTE_HOLDERS_MISSING, process,
                   "some holders are unknown, because a GC moved its old objects, or too many "
                   "others, before all roots were read; try again");
    else if (!has_statics)
        note_about(notes, NOTE_HOLDERS_MISSING, process,
                   "its static fields show as handles, because its page map cannot be read");
}

static void note_census(struct notes *notes, const struct process *process,
                        const struct taken_census *census)
{
    const struct heap_answer *answer = &census->answer;
    uint64_t all = 0, unknown = 0;
    VECTOR_FOR_EACH (row, &census->rows) {
        all += (uint64_t)row->bytes;
        unknown += row->is_unheld && row->generation >= 2 ? (uint64_t)row->bytes : 0;
    }
    if (answer->was_compacted)
        note_about(notes, NOTE_HEAP_APPROXIMATE, process,
                   "its figures are approximate: in each of 3 tries, a GC moved its old objects");
    if (answer->unread_bytes > all / NOTABLE_FRACTION)
        note_about(notes, NOTE_HEAP_APPROXIMATE, process,
                   "%s of its heap was not counted, because it changed while it was read%s",
                   quantity_of((double)answer->unread_bytes, "bytes").text,
                   answer->has_young_gap ? "; these are mostly young objects" : "");
    if (answer->lost_many || (answer->gap == HOLDERS_FOUND && unknown > all / UNKNOWN_FRACTION &&
                              (answer->lost_references || answer->running_threads)))
        note_about(notes, NOTE_HOLDERS_MISSING, process,
                   "some objects may have a holder that was missed: GCs broke off %llu references, "
                   "and the stacks of %llu running threads were not read; try again",
                   (unsigned long long)answer->lost_references,
                   (unsigned long long)answer->running_threads);
    if (answer->unnamed_types)
        note_about(
            notes, NOTE_UNKNOWN_TYPES, process,
            "%llu types are [unknown]: they were unloaded, or their assemblies cannot be read",
            (unsigned long long)answer->unnamed_types);
}

void surveyed_heap_take(struct heap_survey *survey, struct surveyed_heap *heap,
                        struct taken_census *census)
{
    struct process *process = &heap->process;
    struct taking taking = {survey, heap, census, .started = clock_now()};
    struct memory_map type_memory = {0};
    bool is_there = process_keep_thread(process) && memory_use_read(process, &census->use);
    struct heap_query query = {
        .most_memory = memory_for_holders(survey->options),
        .most_bytes = UNTOUCHED_HEAP +
                      READS_PER_BYTE * (uint64_t)(census->use.resident + census->use.swapped),
        .most_words = MOST_WORDS,
        .type_memory = &type_memory,
        .progress = progress,
        .find_stacks = find_stacks,
        .add = add_row,
        .context = &taking};
    if (is_there && heap->runtime->read_heap) {
        find_type_memory(heap, &type_memory);
        heap->runtime->read_heap(&heap->names, &query);
    }
    const char *problem = !heap->runtime->read_heap                          ? NO_HEAP_READER
                          : !is_there || !procfs_is_live(process->directory) ? "it has exited"
                          : process->memory_is_denied                        ? HEAP_IS_DENIED
                          : taking.problem                                   ? taking.problem
                                                                             : query.answer.problem;
    census->answer = query.answer;
    census->is_taken = !problem;
    if (problem) {
        note_about(&survey->notes, NOTE_HEAP_MISSING, process, "its heap was not read%s: %s",
                   census == heap->censuses ? "" : " again, so this is its first census", problem);
    } else {
        note_holders(&survey->notes, process, &query, type_memory.areas.count);
        note_census(&survey->notes, process, census);
    }
    VECTOR_FREE(&type_memory.areas);
}
