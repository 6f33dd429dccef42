#include "kernel/stack_counts.h"

#include "base/cursor.h"
#include "kernel/skeleton.h"

#include <errno.h>

enum {
    BATCH_SIZE = 512,
};

struct counting_map {
    int fd;
    size_t key_size, epoch_offset;
    stack_count_visitor *visit; /* or NULL */
    void *context;
    uint32_t *removed; /* or NULL */
};

static int remove_old(struct counting_map map, uint32_t current)
{
    static union {
        struct chunk_key chunks[BATCH_SIZE];
        struct repeat_key repeats[BATCH_SIZE];
    } keys;
    static union {
        struct chunk chunks[BATCH_SIZE];
        struct weights repeats[BATCH_SIZE];
    } values;
    __u32 bucket;
    for (bool is_first = true, is_last = false; !is_last; is_first = false) {
        __u32 count = BATCH_SIZE, old = 0;
        is_last = bpf_map_lookup_batch(map.fd, is_first ? NULL : &bucket, &bucket, &keys, &values,
                                       &count, NULL) != 0;
        if (is_last && errno != ENOENT)
            return -errno;
        for (__u32 i = 0; i < count; i++) {
            size_t at = i * map.key_size;
            if (span_uint(SPAN_OF(keys), at + map.epoch_offset, sizeof(current)) == current)
                continue;
            if (map.visit)
                map.visit(map.context, &keys.repeats[i], &values.repeats[i]);
            memmove((char *)&keys + old++ * map.key_size, (char *)&keys + at, map.key_size);
        }
        if (old)
            bpf_map_delete_batch(map.fd, &keys, &old, NULL);
        if (map.removed)
            *map.removed += old;
    }
    return 0;
}

int stack_counts_collect(struct programs *programs, stack_count_visitor *visit, void *context)
{
    struct counting_map repeats = {bpf_map__fd(programs->bpf->maps.repeats),
                                   sizeof(struct repeat_key),
                                   offsetof(struct repeat_key, epoch),
                                   visit,
                                   context,
                                   NULL};
    struct counting_map stacks = {.fd = bpf_map__fd(programs->bpf->maps.stacks),
                                  .key_size = sizeof(struct chunk_key),
                                  .epoch_offset = offsetof(struct chunk_key, epoch),
                                  .removed = &programs->chunks_removed};
    if (!programs_have_counts(programs))
        return 0;
    int error = remove_old(repeats, programs_epoch(programs));
    return error ? error : remove_old(stacks, programs_epoch(programs));
}

void stack_counts_send_each(struct programs *programs, uint64_t id, bool is_on)
{
    int map = bpf_map__fd(programs->bpf->maps.uncounted);
    if (is_on)
        bpf_map_update_elem(map, &id, &(__u8){true}, BPF_ANY);
    else
        bpf_map_delete_elem(map, &id);
}
