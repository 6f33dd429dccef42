#include "kernel/programs.h"

#include "base/clock.h"
#include "base/message.h"
#include "kernel/skeleton.h"
#include "kernel/uprobe_links.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HEAPS_SIZE (MAX_FOLLOWED_HEAPS * sizeof(struct followed_heap))

enum {
    MAX_LOCK_WAITERS = 8192,
    FEWEST_SPARE_SCRATCHES = 14,
    MOST_RENEWALS = 8, /* of one process in an epoch */
};

__attribute__((format(printf, 2, 0))) static int print_libbpf(enum libbpf_print_level level,
                                                              const char *format, va_list arguments)
{
    return level == LIBBPF_DEBUG ? 0 : vfprintf(stderr, format, arguments);
}

/* The rest stays for other processes. */
static __u32 quota_in(uint32_t room)
{
    return room - room / 4;
}

static bool configure(struct dotprof_bpf *bpf, const struct program_options *options)
{
    struct stat pid_namespace;
    if (stat("/proc/self/ns/pid", &pid_namespace) != 0)
        return fail("cannot read /proc/self/ns/pid: %s; mount proc on /proc", strerror(errno));
    struct settings settings = options->settings;
    settings.pid_namespace = (__u32)pid_namespace.st_ino;
    settings.own_pid = (__u32)getpid();
    settings.ring_quota = quota_in(options->ring_size);
    bool holds_a_second = options->ring_size / USUAL_RECORD_SIZE >=
                          sysconf(_SC_NPROCESSORS_ONLN) * options->frequency;
    settings.backlog_size = holds_a_second ? options->ring_size / 4 : 0;
    settings.urgent_size = options->is_prompt ? 0 : options->ring_size / 8;
    settings.times_programs = getenv("DOTPROF_DEBUG") != NULL;
    settings.sleeper_quota = quota_in(options->sleeper_entries);
    settings.follows_waits = events_include(options->events, EVENT_OFFCPU);
    settings.follows_objects = events_include(options->events, EVENT_LIVE);
    settings.page_shift = (__u32)__builtin_ctzl((unsigned long)sysconf(_SC_PAGESIZE));
    settings.time_per_cost = (__u32)(1 / options->overhead_limit);
    int cpus = libbpf_num_possible_cpus();
    if (cpus <= 0)
        return fail("cannot list the CPUs; mount sysfs on /sys");
    settings.spare_scratches =
        FEWEST_SPARE_SCRATCHES + (options->sees_whole_host ? (__u32)cpus / 2 : (__u32)cpus / 8);
    bpf->rodata->settings = settings;
    bpf_map__set_max_entries(bpf->maps.scratches, settings.spare_scratches + (__u32)cpus);
    bpf_map__set_max_entries(bpf->maps.stacks, options->stack_entries);
    /* A stack has an entry for each step of time. */
    bpf_map__set_max_entries(bpf->maps.repeats,
                             options->stack_entries / (settings.time_step < SECOND ? 2 : 4) + 1);
    bpf_map__set_max_entries(bpf->maps.uncounted, options->stack_entries);
    bpf_map__set_max_entries(bpf->maps.records, options->ring_size);
    bpf_map__set_max_entries(bpf->maps.scope_pids, settings.everything ? 1 : MAX_PROCESSES);
    bpf_map__set_max_entries(bpf->maps.unwind_processes, MAX_PROCESSES);
    if (settings.reads_async) {
        bpf_map__set_max_entries(bpf->maps.async_processes, MAX_ASYNC_PROCESSES);
        bpf_map__set_max_entries(bpf->maps.async_facts, MAX_ASYNC_FACTS);
    }
    bpf_program__set_autoload(bpf->progs.on_cpu_timer, events_include(options->events, EVENT_CPU));
    if (settings.follows_objects)
        bpf_map__set_max_entries(bpf->maps.followed_heaps, MAX_FOLLOWED_HEAPS);
    bpf_program__set_autoload(bpf->progs.on_page_fault,
                              events_include(options->events, EVENT_NATIVE));
    bpf_program__set_autoload(bpf->progs.on_runtime_event, options->events & PROBED_EVENTS);
    bpf_program__set_autoload(bpf->progs.on_switch, settings.follows_waits);
    bpf_program__set_autoload(bpf->progs.on_wakeup, settings.follows_waits);
    bpf_program__set_autoload(bpf->progs.on_resume, false);
    bpf_program__set_autoload(bpf->progs.on_resume_probe, false);
    bool follows_locks = events_include(options->events, EVENT_CONTENTION);
    bpf_program__set_autoload(bpf->progs.on_waking, follows_locks);
    bpf_program__set_autoload(bpf->progs.list_threads, settings.follows_waits || follows_locks);
    if (follows_locks)
        bpf_map__set_max_entries(bpf->maps.lock_waiters, MAX_LOCK_WAITERS);
    if (settings.follows_waits)
        bpf_map__set_max_entries(bpf->maps.sleepers, options->sleeper_entries);
    return true;
}

static bool restart_sampler(struct perf_events *events, struct perf_event_attr attributes,
                            const struct bpf_program *program)
{
    perf_events_close(events);
    if (!perf_events_open(events, attributes))
        return false;
    VECTOR_FOR_EACH (fd, &events->fds)
        if (ioctl(*fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(program)) != 0)
            return fail("cannot attach the sampler: %s", strerror(errno));
    return true;
}

bool programs_restart_samplers(struct programs *programs, unsigned events, unsigned frequency)
{
    struct perf_event_attr timer = {.config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = SECOND / (frequency ? frequency : 1),
                                    .exclude_idle = true};
    struct perf_event_attr faults = {
        .config = PERF_COUNT_SW_PAGE_FAULTS, .sample_period = 1, .sample_type = PERF_SAMPLE_ADDR};
    return (!events_include(events, EVENT_CPU) ||
            restart_sampler(&programs->timers, timer, programs->bpf->progs.on_cpu_timer)) &&
           (!events_include(events, EVENT_NATIVE) ||
            restart_sampler(&programs->faults, faults, programs->bpf->progs.on_page_fault));
}

static bool map_heaps(struct programs *programs)
{
    void *heaps = mmap(NULL, HEAPS_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
                       bpf_map__fd(programs->bpf->maps.followed_heaps), 0);
    programs->followed_heaps = heaps == MAP_FAILED ? NULL : heaps;
    return programs->followed_heaps || fail("cannot map the table of objects: %s", strerror(errno));
}

bool programs_load(struct programs *programs, struct program_options options)
{
    libbpf_set_print(getenv("DOTPROF_DEBUG") ? print_libbpf : NULL);
    programs->sees_whole_host = options.sees_whole_host;
    programs->bpf = skeleton_open();
    if (!programs->bpf)
        return fail("cannot open the BPF programs: %s", strerror(errno));
    if (!configure(programs->bpf, &options))
        return false;
    programs->links_processes =
        options.events & PROBED_EVENTS && uprobe_links_can_be_for_processes();
    if (programs->links_processes)
        uprobe_links_adapt(programs->bpf);
    bool follows_waits = events_include(options.events, EVENT_OFFCPU);
    if (follows_waits)
        resume_hook_choose(&programs->resume_hook, programs->bpf);
    int error = dotprof_bpf__load(programs->bpf);
    if (!error && follows_waits)
        error = resume_hook_attach(&programs->resume_hook, programs->bpf);
    if (!error)
        error = dotprof_bpf__attach(programs->bpf);
    if (error == -EPERM || error == -ENOSYS)
        return fail("the kernel refuses BPF; run as root outside any user namespace, and in a "
                    "container allow the bpf system call, as CAP_SYS_ADMIN does");
    if (error)
        return fail("the kernel refused the BPF programs: %s; they need Linux 5.15 or later "
                    "(DOTPROF_DEBUG=1 shows its log)",
                    strerror(-error));
    programs->unwind_pages.outer = bpf_map__fd(programs->bpf->maps.unwind_blocks);
    if (!unwind_pages_grow(&programs->unwind_pages))
        return fail("cannot make room for unwind tables: %s; raise the limits on open files and "
                    "memory",
                    strerror(programs->unwind_pages.error));
    return (!events_include(options.events, EVENT_LIVE) || map_heaps(programs)) &&
           programs_restart_samplers(programs, options.events, options.frequency);
}

void programs_close(struct programs *programs)
{
    perf_events_close(&programs->timers);
    perf_events_close(&programs->faults);
    if (programs->followed_heaps)
        munmap(programs->followed_heaps, HEAPS_SIZE);
    programs->followed_heaps = NULL;
    resume_hook_close(&programs->resume_hook);
    unwind_pages_close(&programs->unwind_pages);
    dotprof_bpf__destroy(programs->bpf);
    dotprof_bpf__destroy(programs->for_threads);
    programs->bpf = programs->for_threads = NULL;
}

void programs_start_recording(struct programs *programs, int64_t now)
{
    programs->bpf->bss->recording_since = (__u64)now;
    programs->bpf->bss->recording = true;
}

void programs_stop_recording(struct programs *programs)
{
    programs->bpf->bss->recording = false;
}

void programs_see_waits(struct programs *programs, int64_t began_before)
{
    programs->bpf->bss->waits_seen_before = (__u64)began_before;
}

void programs_begin_epoch(struct programs *programs)
{
    programs->bpf->bss->epoch++;
    programs->chunks_before = programs->bpf->bss->chunks_stored;
    programs->repeats_before = programs->bpf->bss->repeats_stored;
    memset(programs->renewals, 0, sizeof(programs->renewals));
}

void programs_renew_stacks(struct programs *programs, int pid)
{
    struct process_quota *quota = &programs->bpf->bss->quotas[pid % QUOTA_COUNT];
    quota->generation++;
    if (programs->renewals[pid % QUOTA_COUNT]++ == MOST_RENEWALS)
        quota->uncounted_until = programs_epoch(programs) + 1;
}

bool programs_counts_are_filling(const struct programs *programs)
{
    const struct dotprof_bpf *bpf = programs->bpf;
    return bpf->bss->chunks_stored - programs->chunks_before >
               bpf_map__max_entries(bpf->maps.stacks) / 2 ||
           bpf->bss->repeats_stored - programs->repeats_before >
               bpf_map__max_entries(bpf->maps.repeats) / 2;
}

bool programs_have_counts(const struct programs *programs)
{
    return programs->bpf->bss->chunks_stored != programs->chunks_removed;
}

void programs_select_cgroup(struct programs *programs, size_t index, uint64_t id)
{
    programs->bpf->bss->cgroup_ids[index] = id;
}

uint32_t programs_epoch(const struct programs *programs)
{
    return programs->bpf->bss->epoch;
}

bool programs_select_pid(struct programs *programs, int pid, uint32_t flags)
{
    return bpf_map_update_elem(bpf_map__fd(programs->bpf->maps.scope_pids), &pid, &flags,
                               BPF_ANY) == 0;
}

void programs_unselect_pid(struct programs *programs, int pid)
{
    bpf_map_delete_elem(bpf_map__fd(programs->bpf->maps.scope_pids), &pid);
}

uint64_t programs_counter(const struct programs *programs, enum counter counter)
{
    return programs->bpf->bss->counters[counter];
}

uint32_t programs_lost_records(const struct programs *programs, int pid)
{
    return programs->bpf->bss->quotas[pid % QUOTA_COUNT].lost_records;
}

void programs_wait_for_running(void)
{
    /* Programs run inside RCU read sections, and this waits out a grace period. nohz_full lacks it.
     */
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0) != 0 ||
        sysconf(_SC_NPROCESSORS_ONLN) == 1)
        nanosleep(&(struct timespec){.tv_nsec = 20 * MILLISECOND}, NULL);
}

/* The kernel prints "function", "function [module]", or else the address. */
struct span programs_name_in_kernel(struct programs *programs, uint64_t address)
{
    struct dotprof_bpf *bpf = programs->bpf;
    struct bpf_test_run_opts run = {.sz = sizeof(run)};
    bpf->bss->kernel_address = address;
    if (bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.name_kernel_address), &run) || run.retval)
        return span_from("");
    struct span name = {bpf->bss->kernel_name, strnlen(bpf->bss->kernel_name, KERNEL_NAME_SIZE)};
    return span_head(name, span_starts_with(name, "0x") ? 0 : span_find(name, " "));
}
