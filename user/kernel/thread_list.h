/* Lists the threads in scope, with their registers. None is stopped. */
#pragma once

#include "base/buffer.h"
#include "base/id_map.h"
#include "bpf/abi/threads.h"
#include "kernel/programs.h"

/* A zeroed one is empty. */
struct thread_list {
    struct buffer bytes;
    VECTOR(const struct thread_record *) threads; /* by process */
    struct id_map by_id;                          /* the kernel's own */
};

/* In place of what it held. 0, or a negative errno. */
int thread_list_read(struct thread_list *list, struct programs *programs,
                     struct thread_query query);
void thread_list_free(struct thread_list *list);

/* Whether a thread of an earlier list has been off the CPU ever since. If so, returns it anew. */
const struct thread_record *thread_list_find_unmoved(const struct thread_list *list,
                                                     const struct thread_record *earlier);

static inline struct span thread_kernel_frames(const struct thread_record *thread)
{
    return (struct span){(const char *)(thread + 1),
                         thread->sample.key.kernel_frames * sizeof(__u64)};
}
