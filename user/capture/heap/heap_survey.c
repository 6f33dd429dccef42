#include "capture/heap/surveyed_heap.h"

#include "base/clock.h"
#include "capture/scope_walk.h"
#include "process/procfs.h"
#include "runtimes/runtimes.h"

#define LONGEST_FETCH (10 * SECOND) /* of files from a remote file system */

static void heap_free(struct surveyed_heap *heap)
{
    if (heap->names.context)
        process_names_close(&heap->names);
    process_free(&heap->process);
    for (size_t i = 0; i < COUNT_OF(heap->censuses); i++)
        VECTOR_FREE(&heap->censuses[i].rows);
    free(heap);
}

/* False if it is no .NET process, or cannot be read. */
static bool open_heap(struct heap_survey *survey, struct surveyed_heap *heap)
{
    SCOPED_BUFFER(maps);
    struct process *process = &heap->process;
    process_open(process);
    if (!procfs_read(process->directory, "maps", &maps)) {
        if (runtimes_show_in_threads(process->directory))
            note_about(&survey->notes, NOTE_HEAP_MISSING, process, "its heap was not read: %s",
                       HEAP_IS_DENIED);
        return false;
    }
    process_find_remote_memory(process, buffer_span(&maps));
    survey->is_out_of_memory |=
        !address_space_read(&process->code, buffer_span(&maps), true, &survey->modules.paths);
    heap->runtime = runtime_find(&survey->modules, process).runtime;
    while (survey->modules.fetches_running && clock_now() < survey->started[0] + LONGEST_FETCH) {
        workers_wait(&survey->workers, survey->started[0] + LONGEST_FETCH);
        heap->runtime = runtime_find(&survey->modules, process).runtime;
    }
    if (!heap->runtime)
        return false;
    process_names_init(&heap->names, &survey->symbolizer.context, &survey->symbolizer.images,
                       process);
    process_names_set_namer(&heap->names, heap->runtime->namer);
    return true;
}

static void add_process(struct process *found, void *context)
{
    struct heap_survey *survey = context;
    struct surveyed_heap *heap = calloc(1, sizeof(*heap));
    if (!heap || !VECTOR_RESERVE(&survey->heaps, 1)) {
        survey->is_out_of_memory = true;
        free(heap);
        return;
    }
    heap->process = *found;
    process_init(found, found->pid);
    if (open_heap(survey, heap))
        survey->heaps.items[survey->heaps.count++] = heap;
    else
        heap_free(heap);
}

struct heap_survey *heap_survey_open(const struct heap_options *options)
{
    struct heap_survey *survey = calloc(1, sizeof(*survey));
    if (!survey)
        return NULL;
    survey->options = options;
    survey->started[0] = clock_now();
    modules_init(&survey->modules, &survey->notes, runtimes_classify, &survey->workers);
    if (workers_open(&survey->workers) &&
        symbolizer_init(&survey->symbolizer, &options->capture->symbols, &survey->modules,
                        &survey->model, NULL))
        scope_walk(&options->capture->scope, add_process, survey);
    else
        survey->is_out_of_memory = true;
    if (!survey->is_out_of_memory)
        return survey;
    heap_survey_free(survey);
    return NULL;
}

void heap_survey_free(struct heap_survey *survey)
{
    static struct heap_survey *volatile abandoned; /* which stuck workers still use */
    if (!survey)
        return;
    if (survey->workers.unfinished) {
        abandoned = survey;
        (void)abandoned;
        return;
    }
    VECTOR_FOR_EACH (heap, &survey->heaps)
        heap_free(*heap);
    VECTOR_FREE(&survey->heaps);
    workers_close(&survey->workers);
    modules_free(&survey->modules);
    symbolizer_free(&survey->symbolizer);
    model_free(&survey->model);
    notes_free(&survey->notes);
    free(survey);
}

size_t heap_survey_take(struct heap_survey *survey)
{
    size_t round = survey->rounds++, count = 0;
    survey->started[round] = clock_now();
    survey->wall_start = round ? survey->wall_start : clock_read(CLOCK_REALTIME);
    VECTOR_FOR_EACH (each, &survey->heaps) {
        struct surveyed_heap *heap = *each;
        if (!survey->is_stopped && (!round || heap->censuses[0].is_taken))
            surveyed_heap_take(survey, heap, &heap->censuses[round]);
        count += heap->censuses[round].is_taken;
    }
    return count;
}
