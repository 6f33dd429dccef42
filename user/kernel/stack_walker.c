#include "kernel/stack_walker.h"

#include "bpf/abi/async.h"
#include "kernel/skeleton.h"

enum {
    KEPT_PAGES = 256,
};

/* What the walk reads. The code that it shares with BPF takes no context. */
static struct sources {
    const struct dotprof_bpf *bpf;
    const struct unwind_pages *unwind_pages;
    struct stack_memory memory;
    __u32 thread_number;
    __u32 page_numbers[KEPT_PAGES]; /* from 1 */
    union unwind_page pages[KEPT_PAGES];
    struct unwind_process unwind_process;
    struct async_process async_process;
    union async_fact fact;
} * sources;

static bool unwind_read(__u64 address, void *to, __u32 size)
{
    bool is_read = sources->memory.read(sources->memory.context, address, to, size);
    if (!is_read)
        memset(to, 0, size);
    return is_read;
}

/* Returns `value`, or NULL. */
static void *look_up(const struct bpf_map *map, const void *key, void *value)
{
    return bpf_map_lookup_elem(bpf_map__fd(map), key, value) ? NULL : value;
}

static const union unwind_page *unwind_page(__u32 index)
{
    __u32 *number = &sources->page_numbers[index % KEPT_PAGES];
    union unwind_page *page = &sources->pages[index % KEPT_PAGES];
    if (!*number || *number != index + 1)
        *number = unwind_pages_read(sources->unwind_pages, index, page) ? index + 1 : 0;
    return *number ? page : NULL;
}

static const struct unwind_process *unwind_process_of(__u32 pid)
{
    return look_up(sources->bpf->maps.unwind_processes, &pid, &sources->unwind_process);
}

static const struct async_process *async_process_of(__u32 pid)
{
    return look_up(sources->bpf->maps.async_processes, &pid, &sources->async_process);
}

static const union async_fact *async_fact_of(const struct fact_key *key)
{
    return look_up(sources->bpf->maps.async_facts, key, &sources->fact);
}

#define unwind_memo(hash) ((void)(hash), (__u64 *)NULL)
#define async_thread_number() (sources->thread_number)
#define copy_words(to, from, count) memcpy(to, from, (count) * sizeof(__u64))
#define code_is_known(key, address) true
#define UNWIND_FUNCTION static
#define READS_ASYNC (sources->bpf->rodata->settings.reads_async)
#define READS_TRACE_IDS (sources->bpf->rodata->settings.reads_trace_ids)
#include "bpf/user_stack.h"

struct stack_walker {
    struct sources sources;
    struct scratch scratch;
};

struct stack_walker *stack_walker_new(const struct programs *programs)
{
    struct stack_walker *walker = calloc(1, sizeof(*walker));
    if (walker) {
        walker->sources.bpf = programs->bpf;
        walker->sources.unwind_pages = &programs->unwind_pages;
    }
    return walker;
}

void stack_walker_free(struct stack_walker *walker)
{
    free(walker);
}

struct walked_sample stack_walker_walk(struct stack_walker *walker,
                                       const struct thread_record *thread,
                                       struct stack_memory memory)
{
    struct scratch *s = &walker->scratch;
    sources = &walker->sources;
    sources->memory = memory;
    sources->thread_number = thread->own_number;
    s->sample = thread->sample;
    s->word_count = 0;
    sample_add_words(s, thread_kernel_frames(thread).data, thread->sample.key.kernel_frames);
    if (thread->registers.REGISTER_PC && thread->sample.key.start_stack) {
        sample_start_unwinder(s, &thread->registers);
        sample_walk_user_stack(s, registers_are_64_bit(&thread->registers));
    }
    sources = NULL;
    return (struct walked_sample){&s->sample, {(char *)s->words, s->word_count * sizeof(__u64)}};
}
