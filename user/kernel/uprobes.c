#include "kernel/uprobes.h"

#include "base/clock.h"
#include "kernel/skeleton.h"

#include <errno.h>

#define LONGEST_YIELD SECOND /* of a removal, to attaches */
#define HANG_POLL (100 * MILLISECOND)

enum {
    MAX_THREADS_TRIED = 8,
    LONGEST_BACKLOG = 64, /* of removals that are made one at a time */
    MANY_AT_ONCE = 64,
};

struct attachment {
    struct job job;
    struct probe_pool *pool;
    struct probes *probes;              /* NULL once they have been detached */
    volatile struct probe_meter *meter; /* of a move, in place of theirs; or NULL */
    struct uprobe_request request;      /* but for the sites */
    struct uprobe_links links;
    int error;
    size_t count;
    const struct module **modules; /* held */
    uint64_t *offsets, *cookies;
};

struct removal {
    struct job job;
    struct probe_pool *pool;
    struct uprobe_link link;
};

void probe_pool_init(struct probe_pool *pool, struct programs *programs, struct workers *workers)
{
    *pool = (struct probe_pool){.programs = programs, .workers = workers};
    hang_watch_init(&pool->hang_watch);
}

void probe_pool_wait(struct probe_pool *pool)
{
    while (pool->unfinished)
        workers_wait(pool->workers, INT64_MAX);
}

/* In rotation, since a probe that is being removed may charge its old meter a little longer. */
static struct probe_meter *take_meter(struct probe_pool *pool)
{
    for (int i = 0; i < MAX_METERS; i++) {
        pool->last_meter = (pool->last_meter + 1) % MAX_METERS;
        if (pool->is_taken[pool->last_meter])
            continue;
        pool->is_taken[pool->last_meter] = true;
        struct probe_meter *meter = &pool->programs->bpf->bss->meters[pool->last_meter];
        *meter = (struct probe_meter){.is_off = true, .wake_at = UINT64_MAX, .thin_at = UINT64_MAX};
        return meter;
    }
    return NULL;
}

static uint64_t meter_index(const struct probe_pool *pool, const volatile struct probe_meter *meter)
{
    return (uint64_t)(meter - pool->programs->bpf->bss->meters);
}

static void give_back(struct probe_pool *pool, volatile struct probe_meter *meter)
{
    if (!meter)
        return;
    meter->is_off = true;
    meter->followed_heap = 0;
    pool->is_taken[meter_index(pool, meter)] = false;
}

static void run_removal(struct job *job)
{
    struct removal *removal = (struct removal *)job;
    for (int64_t end = clock_now() + LONGEST_YIELD;
         removal->link.for_thread && removal->pool->attaches_to_run && clock_now() < end;)
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
    while (!removal->pool->is_closing && hang_watch_finds_one(&removal->pool->hang_watch))
        nanosleep(&(struct timespec){.tv_nsec = HANG_POLL}, NULL);
    uprobe_link_close(removal->link);
}

static void finish_removal(struct job *job)
{
    ((struct removal *)job)->pool->unfinished--;
    free(job);
}

/* An attach to a thread waits for each removal that has begun, so few begin unless they must. */
static void remove_links(struct probe_pool *pool, struct uprobe_links *links, bool is_urgent)
{
    static const struct job_kind in_turn = {run_removal, finish_removal, 1, 1, false};
    static const struct job_kind at_once = {run_removal, finish_removal, MANY_AT_ONCE, MANY_AT_ONCE,
                                            false};
    VECTOR_FOR_EACH (link, &links->all) {
        struct removal *removal = malloc(sizeof(*removal));
        if (!removal) {
            uprobe_link_close(*link);
            continue;
        }
        bool can_wait = link->for_thread && !is_urgent && !pool->is_closing &&
                        pool->unfinished < LONGEST_BACKLOG;
        *removal = (struct removal){{can_wait ? &in_turn : &at_once, 0, NULL}, pool, *link};
        pool->unfinished++;
        workers_submit(pool->workers, &removal->job);
    }
    VECTOR_FREE(&links->all);
}

static void run_attachment(struct job *job)
{
    struct attachment *attachment = (struct attachment *)job;
    struct uprobe_request request = attachment->request;
    attachment->error = hang_watch_finds_one(&attachment->pool->hang_watch) ? -EDEADLK : 0;
    for (size_t first = 0; first < attachment->count && !attachment->error;
         first += request.count) {
        const struct module *module = attachment->modules[first];
        for (request.count = 1; first + request.count < attachment->count &&
                                attachment->modules[first + request.count] == module;)
            request.count++;
        request.offsets = &attachment->offsets[first];
        request.cookies = &attachment->cookies[first];
        request.file = module_file_to_probe(module, request.offsets, request.count);
        attachment->error =
            request.file < 0
                ? request.file
                : uprobe_links_open(&attachment->links, attachment->pool->programs, request);
    }
    attachment->pool->attaches_to_run--;
}

/* The new probes come on as the old ones go off, so that no hit counts twice. */
static void take_over(struct probes *probes, struct attachment *attachment)
{
    struct probe_meter state = *probes->meter;
    struct probe_meter silent = state;
    silent.is_off = true;
    silent.followed_heap = 0;
    *attachment->meter = silent;
    give_back(attachment->pool, probes->meter);
    attachment->meter->followed_heap = state.followed_heap;
    attachment->meter->is_off = state.is_off;
    probes->meter = attachment->meter;
    attachment->meter = NULL;
    remove_links(attachment->pool, &probes->links, false);
    probes->attached = 0;
}

static void attachment_free(struct attachment *attachment)
{
    for (size_t i = 0; i < attachment->count; i++)
        module_release(attachment->modules[i]);
    give_back(attachment->pool, attachment->meter);
    remove_links(attachment->pool, &attachment->links, true);
    free(attachment->modules);
    free(attachment->offsets);
    free(attachment->cookies);
    free(attachment);
}

static void finish_attachment(struct job *job)
{
    struct attachment *attachment = (struct attachment *)job;
    struct probes *probes = attachment->probes;
    attachment->pool->unfinished--;
    attachment->pool->attaching--;
    if (probes && !attachment->error && attachment->meter)
        take_over(probes, attachment);
    if (probes && !attachment->error &&
        !VECTOR_RESERVE(&probes->links.all, attachment->links.all.count))
        attachment->error = -ENOMEM;
    if (probes && !attachment->error) {
        VECTOR_FOR_EACH (link, &attachment->links.all)
            probes->links.all.items[probes->links.all.count++] = *link;
        attachment->links.all.count = probes->threads_tried = 0;
        probes->attached += attachment->count;
    }
    if (probes) {
        probes->under_way = NULL;
        probes->error = attachment->error;
        probes->must_move |= attachment->error && attachment->meter;
    }
    attachment_free(attachment);
}

static int add_sites(struct attachment *attachment, const struct probes *probes, size_t first)
{
    size_t count = probes->sites.count - first;
    uint64_t meter =
        meter_index(attachment->pool, attachment->meter ? attachment->meter : probes->meter);
    if (!(attachment->modules = calloc(count, sizeof(const struct module *))) ||
        !(attachment->offsets = calloc(count, sizeof(uint64_t))) ||
        !(attachment->cookies = calloc(count, sizeof(uint64_t))))
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        const struct probe_site *site = &probes->sites.items[first + i];
        if (!elf_image_offset_of(&site->module->elf, site->address, &attachment->offsets[i]))
            return -EFAULT;
        attachment->cookies[i] = site->kind | meter << COOKIE_KIND_BITS |
                                 site->gc_settings / sizeof(uint64_t) << COOKIE_ADDRESS_SHIFT;
        attachment->modules[attachment->count++] = module_hold(site->module);
    }
    return 0;
}

static int submit(struct probes *probes, struct probe_pool *pool, const struct process *process)
{
    static const struct job_kind kind = {run_attachment, finish_attachment, MANY_AT_ONCE, 1, false};
    struct attachment *attachment = malloc(sizeof(*attachment));
    if (!attachment)
        return -ENOMEM;
    bool is_move = probes->must_move && probes->attached;
    if (is_move || !probes->attached) {
        probes->is_for_process =
            pool->programs->links_processes && process_has_first_thread(process);
        probes->thread_id = probes->is_for_process ? process->pid : process->thread_id;
    }
    *attachment = (struct attachment){
        .job = {&kind, (uint64_t)process->pid, NULL},
        .pool = pool,
        .probes = probes,
        .meter = is_move ? take_meter(pool) : NULL,
        .request = {.thread_id = probes->thread_id, .is_for_process = probes->is_for_process}};
    int error = is_move && !attachment->meter
                    ? -ENOSPC
                    : add_sites(attachment, probes, is_move ? 0 : probes->attached);
    if (error) {
        attachment_free(attachment);
        return error;
    }
    probes->must_move = false;
    probes->under_way = attachment;
    pool->unfinished++;
    pool->attaching++;
    pool->attaches_to_run++;
    workers_submit(pool->workers, &attachment->job);
    return -EINPROGRESS;
}

int probes_attach(struct probes *probes, struct probe_pool *pool, struct process *process)
{
    if (probes->under_way)
        return -EINPROGRESS;
    int error = probes->error;
    probes->error = 0;
    if (error == -ESRCH && probes->threads_tried++ < MAX_THREADS_TRIED &&
        process_keep_thread(process))
        probes->must_move = true;
    else if (error)
        return error;
    if (!probes->meter && !(probes->meter = take_meter(pool)))
        return -ENOSPC;
    return probes_are_changing(probes) ? submit(probes, pool, process) : 0;
}

bool probes_are_changing(const struct probes *probes)
{
    return probes->meter &&
           (probes->under_way || probes->must_move || probes->attached < probes->sites.count);
}

bool probes_follow_thread(struct probes *probes, const struct process *process)
{
    if (!probes->meter || !probes->sites.count ||
        (probes->is_for_process ? process_has_first_thread(process)
                                : probes->thread_id == process->thread_id))
        return false;
    probes->must_move = true;
    return !probes->is_for_process || !uprobe_links_outlast_first_thread();
}

void probes_detach(struct probes *probes, struct probe_pool *pool, bool process_goes_on)
{
    if (probes->under_way)
        probes->under_way->probes = NULL;
    give_back(pool, probes->meter);
    remove_links(pool, &probes->links, process_goes_on);
    *probes = (struct probes){.sites = probes->sites};
}
