#include "kernel/stack_counts.h"

#include "kernel/skeleton.h"

#include <errno.h>

enum {
    BATCH_SIZE = 512,
};

int stack_counts_collect(struct programs *programs, stack_count_visitor *visit, void *context)
{
    static struct chunk_key keys[BATCH_SIZE];
    static struct chunk chunks[BATCH_SIZE];
    int map = bpf_map__fd(programs->bpf->maps.stacks);
    __u32 bucket;
    for (bool is_first = true, is_last = false; !is_last; is_first = false) {
        __u32 count = BATCH_SIZE, old = 0;
        is_last = bpf_map_lookup_batch(map, is_first ? NULL : &bucket, &bucket, keys, chunks,
                                       &count, NULL) != 0;
        if (is_last && errno != ENOENT)
            return -errno;
        for (__u32 i = 0; i < count; i++) {
            if (keys[i].epoch == programs_epoch(programs))
                continue;
            visit(context, chunks[i].id, &chunks[i].repeats);
            keys[old++] = keys[i];
        }
        if (old)
            bpf_map_delete_batch(map, keys, &old, NULL);
    }
    return 0;
}

void stack_counts_send_each(struct programs *programs, uint64_t id, bool is_on)
{
    int map = bpf_map__fd(programs->bpf->maps.uncounted);
    if (is_on)
        bpf_map_update_elem(map, &id, &(__u8){true}, BPF_ANY);
    else
        bpf_map_delete_elem(map, &id);
}
