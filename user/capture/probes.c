#include "capture/probes.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

static atomic_int removals_under_way;

void prober_free(struct prober *prober)
{
    size_t position = 0;
    for (struct tracepoints *found; (found = id_map_next_pointer(&prober->tracepoints, &position));)
        free(found);
    id_map_free(&prober->tracepoints);
    while (removals_under_way > 0)
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
}

static struct tracepoints find_tracepoints(struct prober *prober, const struct module *runtime)
{
    struct tracepoints found, *known = id_map_get_pointer(&prober->tracepoints, runtime->id);
    if (known)
        return *known;
    tracepoints_find(&runtime->elf, &found);
    known = malloc(sizeof(*known));
    if (known && id_map_put_pointer(&prober->tracepoints, runtime->id, known))
        *known = found;
    else
        free(known);
    return found;
}

void probes_attach(struct probes *probes, struct prober *prober, const struct process *process,
                   const struct module *runtime)
{
    const struct {
        enum event event;
        const struct bpf_program *program;
        const char *what;
    } kinds[TRACEPOINT_COUNT] = {
        [TRACEPOINT_GC_TRIGGERED] = {EVENT_GC, prober->bpf->progs.on_gc_triggered, "GCs"},
        [TRACEPOINT_ALLOCATION_TICK] = {EVENT_ALLOC, prober->bpf->progs.on_allocation_tick,
                                        "allocations"},
    };
    struct tracepoints found = find_tracepoints(prober, runtime);
    for (int i = 0; i < TRACEPOINT_COUNT; i++) {
        uint64_t offset;
        if (!captures(prober->options, kinds[i].event))
            continue;
        if (!found.functions[i] ||
            !elf_image_offset_of(&runtime->elf, found.functions[i], &offset)) {
            note_about(prober->notes, process,
                       "%s are missing: its runtime has no %s tracepoint that dotprof recognises; "
                       "Microsoft's builds of .NET 6 to 10 do",
                       kinds[i].what, tracepoint_name(i));
            continue;
        }
        probes->links[i] = bpf_program__attach_uprobe(kinds[i].program, false, process->pid,
                                                      fd_path(runtime->fd).text, offset);
        if (!probes->links[i] && errno != ESRCH)
            note_about(prober->notes, process,
                       "%s are missing: the kernel refused a uprobe: %s; it needs "
                       "CONFIG_UPROBE_EVENTS and CAP_SYS_ADMIN",
                       kinds[i].what, strerror(errno));
    }
}

static void *remove_probe(void *link)
{
    bpf_link__destroy(link);
    removals_under_way--;
    return NULL;
}

/* Removing a uprobe waits for several RCU grace periods, which the capture cannot spare. */
void probes_detach(struct probes *probes)
{
    for (int i = 0; i < TRACEPOINT_COUNT; i++) {
        pthread_t thread;
        if (!probes->links[i])
            continue;
        removals_under_way++;
        if (pthread_create(&thread, NULL, remove_probe, probes->links[i]) == 0)
            pthread_detach(thread);
        else
            remove_probe(probes->links[i]);
        probes->links[i] = NULL;
    }
}
