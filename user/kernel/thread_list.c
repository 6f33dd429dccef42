#include "kernel/thread_list.h"

#include "base/cursor.h"
#include "kernel/skeleton.h"
#include "system/file.h"

#include <errno.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 << 10,
};

void thread_list_free(struct thread_list *list)
{
    buffer_free(&list->bytes);
    VECTOR_FREE(&list->threads);
    id_map_free(&list->by_id);
}

static int read_iterator(const struct dotprof_bpf *bpf, struct buffer *out)
{
    SCOPED_FD iterator = bpf_iter_create(bpf_link__fd(bpf->links.list_threads));
    if (iterator < 0)
        return -errno;
    for (char *room; (room = buffer_reserve(out, READ_SIZE));) {
        ssize_t size = read(iterator, room, READ_SIZE);
        if (size > 0)
            buffer_commit(out, (size_t)size);
        else if (size == 0 || (errno != EAGAIN && errno != EINTR))
            return size ? -errno : 0;
    }
    return -ENOMEM;
}

static int compare_threads(const void *left, const void *right)
{
    const struct thread_record *const *a = left, *const *b = right;
    int order = COMPARE((*a)->sample.key.pid, (*b)->sample.key.pid);
    return order ? order : COMPARE((*a)->number, (*b)->number);
}

int thread_list_read(struct thread_list *list, struct programs *programs, struct thread_query query)
{
    thread_list_free(list);
    programs->bpf->bss->thread_query = query;
    int error = read_iterator(programs->bpf, &list->bytes);
    struct cursor records = cursor_over(buffer_span(&list->bytes));
    while (!error && cursor_left(&records) >= sizeof(struct thread_record)) {
        const struct thread_record *thread =
            (const void *)cursor_take(&records, sizeof(*thread)).data;
        cursor_skip(&records, thread_kernel_frames(thread).size);
        if (!VECTOR_PUSH(&list->threads, thread) ||
            !id_map_put_pointer(&list->by_id, thread->sample.thread_id, thread))
            error = -ENOMEM;
    }
    VECTOR_SORT(&list->threads, compare_threads);
    return error;
}

const struct thread_record *thread_list_find_unmoved(const struct thread_list *list,
                                                     const struct thread_record *earlier)
{
    const struct thread_record *now = id_map_get_pointer(&list->by_id, earlier->sample.thread_id);
    return now && !now->is_on_cpu && !earlier->is_on_cpu && now->switches == earlier->switches
               ? now
               : NULL;
}
