#include "kernel/uprobes.h"

#include "base/clock.h"
#include "kernel/skeleton.h"
#include "system/file.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    MAX_THREADS_TRIED = 8,
};

static atomic_int removals_under_way;

void meter_pool_init(struct meter_pool *pool, struct programs *programs)
{
    *pool = (struct meter_pool){.bpf = programs->bpf};
}

/* In rotation, since a probe that is being removed may charge its old meter a little longer. */
static struct probe_meter *take_meter(struct meter_pool *pool)
{
    for (int i = 0; i < MAX_METERS; i++) {
        pool->last = (pool->last + 1) % MAX_METERS;
        if (pool->is_taken[pool->last])
            continue;
        pool->is_taken[pool->last] = true;
        struct probe_meter *meter = &pool->bpf->bss->meters[pool->last];
        *meter = (struct probe_meter){.is_off = true, .wake_at = UINT64_MAX, .thin_at = UINT64_MAX};
        return meter;
    }
    return NULL;
}

static uint64_t meter_index(const struct probes *probes, const struct meter_pool *pool)
{
    return (uint64_t)(probes->meter - pool->bpf->bss->meters);
}

static void *remove_probe(void *link)
{
    bpf_link__destroy(link);
    removals_under_way--;
    return NULL;
}

/* Removing a uprobe waits for several RCU grace periods, which the capture cannot spare. */
static void remove_links(struct probes *probes)
{
    VECTOR_FOR_EACH (link, &probes->links) {
        pthread_t thread;
        removals_under_way++;
        if (pthread_create(&thread, NULL, remove_probe, *link) == 0)
            pthread_detach(thread);
        else
            remove_probe(*link);
    }
    probes->links.count = 0;
}

static int attach_to_thread(struct probes *probes, struct meter_pool *pool, int thread_id)
{
    if (probes->thread_id != thread_id)
        remove_links(probes);
    probes->thread_id = thread_id;
    while (probes->links.count < probes->sites.count) {
        const struct probe_site *site = &probes->sites.items[probes->links.count];
        struct bpf_uprobe_opts options = {
            .sz = sizeof(options),
            .bpf_cookie = site->kind | meter_index(probes, pool) << COOKIE_KIND_BITS |
                          site->gc_settings / sizeof(uint64_t) << COOKIE_ADDRESS_SHIFT};
        uint64_t offset;
        if (!elf_image_offset_of(&site->module->elf, site->address, &offset))
            return -EFAULT;
        struct bpf_link *link =
            bpf_program__attach_uprobe_opts(pool->bpf->progs.on_runtime_event, thread_id,
                                            fd_path(site->module->fd).text, offset, &options);
        if (!link)
            return -errno;
        probes->links.items[probes->links.count++] = link;
    }
    return 0;
}

int probes_attach(struct probes *probes, struct meter_pool *pool, struct process *process)
{
    if (!probes->meter && !(probes->meter = take_meter(pool)))
        return -ENOSPC;
    if (!VECTOR_RESERVE(&probes->links, probes->sites.count))
        return -ENOMEM;
    int error = attach_to_thread(probes, pool, process->thread_id);
    for (int i = 0; i < MAX_THREADS_TRIED && error == -ESRCH && process_keep_thread(process); i++)
        error = attach_to_thread(probes, pool, process->thread_id);
    return error;
}

void probes_detach(struct probes *probes, struct meter_pool *pool)
{
    if (probes->meter) {
        probes->meter->is_off = true;
        pool->is_taken[meter_index(probes, pool)] = false;
        probes->meter = NULL;
    }
    remove_links(probes);
    VECTOR_FREE(&probes->links);
}

void probes_wait_for_removals(void)
{
    while (removals_under_way > 0)
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
}
