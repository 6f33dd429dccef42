#include "process/remote_files.h"

#include "base/allowance.h"
#include "process/mapped_files.h"
#include "process/procfs.h"
#include "system/file.h"
#include "system/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

#define MOMENT (100 * MILLISECOND)
/* Waiting for copies gets a tenth of the time, after a first 300 ms. */
#define TIME_SHARE 10
#define LARGEST_DEBT (3 * SECOND)
#define LONGEST_PROMPT_COPY SECOND
#define RETRY_INTERVAL SECOND

enum {
    MAX_COPIED = 1 << 30, /* bytes of all files together */
    MAX_HELD_ROOTS = 64,
    MAX_FETCHES = 8192, /* under way */
};

/* One file of one process. It is located, and then copied unless another process has it too. */
struct fetch {
    struct job job;
    struct modules *modules;
    uint64_t key;
    int pid;
    int root;               /* for a process that will have gone; or -1 */
    struct mapping mapping; /* with a path of its own */
    struct located_file file;
    int copy, error;
    bool is_running;
    int64_t since;    /* it began or ended */
    int64_t began_at; /* by the wall clock */
    uint32_t module;  /* its id, or 0 */
};

/* It opens the process only now, so that many fetches which wait take few descriptors. */
static int locate(struct guard guard, struct fetch *fetch)
{
    SCOPED_FD directory = procfs_open(fetch->pid);
    SCOPED_FD root = directory < 0 ? -1 : openat(directory, "root", O_PATH | O_CLOEXEC);
    if (root < 0 && error_is_passing(-errno))
        return -errno;
    struct mapping_place place = {directory, root < 0 ? fetch->root : root, true, &fetch->mapping};
    return mapped_files_locate(guard, place, &fetch->file);
}

static void run(struct job *job)
{
    struct fetch *fetch = (struct fetch *)job;
    struct guard guard = guard_patiently(fetch->pid, fetch->mapping.device);
    if (!fetch->modules->workers)
        guard.patience.longest = LONGEST_PROMPT_COPY;
    if (fetch->file.fd < 0) {
        fetch->error = locate(guard, fetch);
    } else {
        fetch->copy = guarded_open(guard, &fetch->file);
        fetch->error = fetch->copy < 0 ? fetch->copy : 0;
    }
}

static void submit(struct fetch *fetch)
{
    if (fetch->modules->workers) {
        workers_submit(fetch->modules->workers, &fetch->job);
    } else {
        run(&fetch->job);
        fetch->job.kind->finish(&fetch->job);
    }
}

static void finish(struct job *job)
{
    struct fetch *fetch = (struct fetch *)job;
    struct modules *modules = fetch->modules;
    const struct stat *status = &fetch->file.status;
    struct module *module = fetch->error ? NULL : modules_find(modules, status);
    if (!fetch->error && !module && fetch->file.is_remote &&
        (uint64_t)status->st_size + modules->copied_size > MAX_COPIED)
        fetch->error = -E2BIG;
    if (!fetch->error && !module && fetch->copy < 0) {
        submit(fetch);
        return;
    }
    if (!fetch->error && !module) {
        int original = fetch->file.is_remote ? fetch->file.fd : -1;
        module =
            modules_add(modules, (struct opened_file){fetch->copy, original, *status}, fetch->pid);
        fetch->copy = -1;
        fetch->file.fd = original < 0 ? fetch->file.fd : -1;
    }
    if (fetch->error == -E2BIG)
        note(modules->notes, NOTE_FILE_REFUSED, "refused %s: %s", fetch->mapping.path,
             mapped_file_problem(fetch->error));
    fetch->module = module ? module->id : 0;
    fetch->is_running = false;
    fetch->since = clock_now();
    modules->fetches_running--;
    modules->fetches_ended++;
    close_fd(&fetch->copy);
    close_fd(&fetch->file.fd);
    close_fd(&fetch->root);
}

static int start(struct modules *modules, struct fetch *fetch, const struct process *process,
                 const struct mapping *mapping)
{
    static const struct job_kind kind = {run, finish, 64, 2, true};
    char *path = strdup(mapping->path);
    if (!path)
        return -ENOMEM;
    free((char *)fetch->mapping.path);
    *fetch = (struct fetch){.job = {&kind, mapping->device, NULL},
                            .modules = modules,
                            .key = fetch->key,
                            .pid = process->pid,
                            .root = modules->fetches_running < MAX_HELD_ROOTS
                                        ? fcntl(process->root, F_DUPFD_CLOEXEC, 0)
                                        : -1,
                            .mapping = *mapping,
                            .file.fd = -1,
                            .copy = -1,
                            .is_running = true,
                            .since = clock_now(),
                            .began_at = clock_read(CLOCK_REALTIME)};
    fetch->mapping.path = path;
    modules->fetches_running++;
    submit(fetch);
    return 0;
}

static void await(struct modules *modules, struct fetch *fetch)
{
    int64_t now = clock_now();
    if (modules->waits_paid_off_at - now > LARGEST_DEBT || now - fetch->since > LONGEST_PROMPT_COPY)
        return;
    while (fetch->is_running && workers_await(modules->workers, &fetch->job, now + MOMENT))
        continue;
    add_debt(&modules->waits_paid_off_at, now, (clock_now() - now) * TIME_SHARE);
}

/* Code that was mapped later may be of a new file with the same inode number. */
static bool is_outdated(const struct fetch *fetch, const struct mapping *mapping)
{
    if (!fetch->since || error_is_passing(fetch->error))
        return clock_now() - fetch->since > RETRY_INTERVAL;
    return (fetch->module && !id_map_get(&fetch->modules->by_id, fetch->module)) ||
           (mapping->is_executable && mapping->seen_at > fetch->began_at);
}

int remote_files_open(struct modules *modules, const struct process *process,
                      struct mapping *mapping, bool waits)
{
    const uint64_t identity[] = {(uint64_t)process->pid, mapping->device, mapping->inode};
    uint64_t key = hash_bytes(SPAN_OF(identity));
    struct fetch *fetch = id_map_get_pointer(&modules->fetches, key);
    if (!fetch && modules->fetches_running >= MAX_FETCHES)
        return -EINPROGRESS;
    if (!fetch && !(fetch = id_map_put_new(&modules->fetches, key, sizeof(*fetch))))
        return -ENOMEM;
    fetch->key = key;
    int error = !fetch->is_running && is_outdated(fetch, mapping)
                    ? start(modules, fetch, process, mapping)
                    : 0;
    if (error)
        return error;
    if (fetch->is_running && waits)
        await(modules, fetch);
    if (fetch->is_running)
        return -EINPROGRESS;
    mapping->module = id_map_get_pointer(&modules->by_id, fetch->module);
    return fetch->error;
}

void remote_files_sweep(struct modules *modules, bool ends)
{
    VECTOR(struct fetch *) old = {0};
    size_t position = 0;
    for (struct fetch *fetch; (fetch = id_map_next_pointer(&modules->fetches, &position));)
        if (!fetch->is_running && (ends || (kill(fetch->pid, 0) != 0 && errno == ESRCH) ||
                                   !id_map_get(&modules->by_id, fetch->module)))
            (void)VECTOR_PUSH(&old, fetch);
    VECTOR_FOR_EACH (fetch, &old) {
        id_map_remove(&modules->fetches, (*fetch)->key);
        free((char *)(*fetch)->mapping.path);
        free(*fetch);
    }
    VECTOR_FREE(&old);
    if (ends)
        id_map_free(&modules->fetches);
}
