#include "capture/threads/still_threads.h"

#include "capture/retries.h"
#include "capture/trace_builder.h"
#include "runtimes/remote_memory.h"

bool still_thread_is_ready(struct target_setup *setup, const struct thread_record *thread)
{
    const struct target *target = target_setup_sampled(setup, &thread->sample.key);
    return target && !target->is_changed && !target->is_postponed;
}

static bool read_nothing(void *context, uint64_t address, void *to, size_t size)
{
    (void)context, (void)address, (void)to, (void)size;
    return false;
}

struct still_thread still_thread_read(struct target_setup *setup, struct stack_walker *walker,
                                      const struct thread_record *thread, bool reads_memory)
{
    struct still_thread still = {.target = target_setup_sampled(setup, &thread->sample.key)};
    if (!still.target)
        return still;
    struct page_cache pages;
    struct remote_memory memory = page_cache_open(&pages, remote_memory_of(&still.target->process));
    struct walked_sample walked = stack_walker_walk(
        walker, thread,
        (struct stack_memory){reads_memory ? memory.read : read_nothing, memory.context});
    page_cache_free(&pages);
    still.trace = trace_build(setup->symbolizer, still.target, &setup->scope->labels, walked.record,
                              walked.words, &(bool){false});
    still.is_whole = !retries_check_sample(setup, still.target) &&
                     !(walked.record->key.flags & SAMPLE_TRUNCATED);
    return still;
}
