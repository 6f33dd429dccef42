#include "kernel/unwind_pages.h"

#include "system/file.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SPARE_PAGES = 64, /* so that a freed one is not the next to be used */
};

void unwind_pages_close(struct unwind_pages *pages)
{
    for (; pages->count; pages->count -= PAGES_PER_BLOCK)
        close_fd(&pages->blocks[pages->count / PAGES_PER_BLOCK - 1]);
}

/* libbpf has bpf_map_create only from 0.6. */
static int create_block(void)
{
    union bpf_attr map;
    memset(&map, 0, sizeof(map));
    map.map_type = BPF_MAP_TYPE_ARRAY;
    map.map_flags = BPF_F_INNER_MAP;
    map.key_size = sizeof(__u32);
    map.value_size = sizeof(union unwind_page);
    map.max_entries = PAGES_PER_BLOCK;
    memcpy(map.map_name, "unwind_pages", sizeof("unwind_pages"));
    return (int)syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof(map));
}

bool unwind_pages_grow(struct unwind_pages *pages)
{
    uint32_t number = pages->count / PAGES_PER_BLOCK;
    pages->error = 0;
    if (number >= MAX_UNWIND_BLOCKS)
        return false;
    int block = create_block();
    if (block < 0 || bpf_map_update_elem(pages->outer, &number, &block, BPF_ANY)) {
        pages->error = errno;
        close_fd(&block);
        return false;
    }
    pages->blocks[number] = block;
    pages->count += PAGES_PER_BLOCK;
    return true;
}

/* Goes on from the last run, so that freed pages rest while programs may still be reading them. */
static bool find_run(struct unwind_pages *pages, struct page_run *run)
{
    uint32_t free_pages = 0;
    if (pages->used + run->count + SPARE_PAGES > pages->count)
        return false;
    for (uint32_t step = 0; step < 2 * pages->count; step++) {
        uint32_t page = (pages->next + step) % pages->count;
        free_pages = pages->is_used[page] ? 0 : page ? free_pages + 1 : 1;
        if (free_pages == run->count) {
            run->first = page + 1 - run->count;
            pages->next = page + 1;
            return true;
        }
    }
    return false;
}

/* Writes whole pages, as many as one block takes, or else the last one. Returns how many. */
static uint32_t write_some(const struct unwind_pages *pages, uint32_t first, struct span bytes)
{
    __u32 keys[PAGES_PER_BLOCK], count = 0;
    union unwind_page last = {0};
    do
        keys[count] = (first + count) % PAGES_PER_BLOCK;
    while (++count < bytes.size / sizeof(last) && (first + count) % PAGES_PER_BLOCK);
    void *values =
        bytes.size < sizeof(last) ? memcpy(&last, bytes.data, bytes.size) : (void *)bytes.data;
    int block = pages->blocks[first / PAGES_PER_BLOCK];
    return bpf_map_update_batch(block, keys, values, &count, NULL) ? 0 : count;
}

bool unwind_pages_store(struct unwind_pages *pages, struct span bytes, struct page_run *stored)
{
    struct page_run run = {.count = unwind_pages_for(bytes.size)};
    if (run.count && !find_run(pages, &run))
        return false;
    for (uint32_t done = 0, more; done < run.count; done += more)
        if (!(more = write_some(pages, run.first + done,
                                span_after(bytes, done * sizeof(union unwind_page)))))
            return false;
    memset(&pages->is_used[run.first], true, run.count);
    pages->used += run.count;
    *stored = run;
    return true;
}

void unwind_pages_release(struct unwind_pages *pages, struct page_run run)
{
    memset(&pages->is_used[run.first], false, run.count);
    pages->used -= run.count;
}

bool unwind_pages_read(const struct unwind_pages *pages, uint32_t index, union unwind_page *page)
{
    __u32 key = index % PAGES_PER_BLOCK;
    return index < pages->count &&
           bpf_map_lookup_elem(pages->blocks[index / PAGES_PER_BLOCK], &key, page) == 0;
}
