#include "symbols/jit_logs.h"

#include "base/clock.h"
#include "formats/jitlog/perf_map.h"
#include "process/procfs.h"
#include "system/file.h"
#include "system/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#define USUAL_SEARCH_INTERVAL (2 * SECOND)
#define LONGEST_SEARCH_INTERVAL (30 * SECOND)

enum {
    SEARCH_SHARE = 5000, /* one part of the time in this many */
    WINDOW_SIZE = 256 * 1024,
    MAP_BLOCK_SIZE = 4096,
    MAX_WINDOWS = 1024, /* in one go, so that a huge file cannot stall the capture */
};

void jit_logs_init(struct jit_logs *logs, bool wants_map, bool wants_dump)
{
    *logs = (struct jit_logs){.map = {.is_wanted = wants_map, .fd = -1},
                              .dump = {.is_wanted = wants_dump, .fd = -1}};
}

void jit_logs_note(struct jit_logs *logs, const struct process *process, struct notes *notes)
{
    if (logs->map.is_too_large || logs->dump.is_too_large)
        note_about(notes, NOTE_FILE_REFUSED, process, "refused its %s: %s",
                   logs->map.is_too_large ? "perf map" : "jitdump", mapped_file_problem(-EFBIG));
    logs->map.is_too_large = logs->dump.is_too_large = false;
    if (logs->map_has_shrunk)
        note_about(notes, NOTE_JIT_LOG_SHRANK, process,
                   "its perf map shrank and was read again from its start, so some names may be "
                   "missing or outdated; leave the file alone while the process runs");
    if (logs->refused_lines)
        note_about(notes, NOTE_JIT_LOG_SKIPPED, process,
                   "%llu lines of its perf map are not \"START SIZE NAME\", and were skipped",
                   (unsigned long long)logs->refused_lines);
    if (logs->jitdump.refused)
        note_about(notes, NOTE_JIT_LOG_SKIPPED, process,
                   "%llu records of its jitdump are too many or too large, and were skipped",
                   (unsigned long long)logs->jitdump.refused);
    if (logs->jitdump.problem)
        note_about(notes, NOTE_JIT_LOG_SKIPPED, process,
                   "its jitdump was read only up to byte %llu: %s; %s writes a perf map instead",
                   (unsigned long long)logs->jitdump.offset, logs->jitdump.problem,
                   logs->dialect ? logs->dialect->map_option : "DOTNET_PerfMapEnabled=3");
    else if (logs->dump_is_cut && logs->has_missed && logs->map.fd < 0 && !logs->dialect)
        note_about(notes, NOTE_JIT_LOG_BEHIND, process,
                   "its jitdump stops in the middle of a record, so later code has no names; on "
                   ".NET 10, set DOTNET_PerfMapStubGranularity=2 or DOTNET_PerfMapEnabled=3");
    if (logs->map_is_cut && logs->has_missed && logs->dump.fd < 0 && !logs->dialect)
        note_about(notes, NOTE_JIT_LOG_BEHIND, process,
                   "its perf map is not up to date, so its newest code has no names; "
                   ".NET 11 writes the map in blocks, and DOTNET_PerfMapEnabled=1 adds a jitdump "
                   "that it writes at once");
    logs->refused_lines = logs->jitdump.refused = 0;
    logs->has_missed = logs->map_has_shrunk = false;
}

void jit_logs_close(struct jit_logs *logs)
{
    close_fd(&logs->map.fd);
    close_fd(&logs->dump.fd);
    code_log_free(&logs->map.log);
    code_log_free(&logs->dump.log);
}

struct search {
    struct jit_logs *logs;
    const struct process *process;
    struct notes *notes;
    char map_name[32], dump_name[32];
};

/* Takes a descriptor or an error. -1 unless it is a regular file of the process's user or root. */
static int keep_if_own(const struct process *process, int fd, struct span path, struct notes *notes)
{
    struct stat status;
    if (fd == -EINVAL)
        note_about(notes, NOTE_FILE_REFUSED, process, "refused %.*s: it is not a regular file",
                   SPAN_ARGS(path));
    if (fd >= 0 && fstat(fd, &status) == 0) {
        if (status.st_uid == 0 || status.st_uid == process->uid)
            return fd;
        note_about(notes, NOTE_FILE_REFUSED, process,
                   "refused %.*s: it belongs to neither the process's user nor root",
                   SPAN_ARGS(path));
    }
    close_fd(&fd);
    return -1;
}

/* The runtime keeps both files open, wherever it was told to put them, until a write fails. */
static bool take_open_file(int descriptors, const char *entry, struct span target, void *context)
{
    struct search *search = context;
    struct span name = span_basename(span_without_suffix(target, " (deleted)"));
    bool is_own = search->logs->dialect && span_is(name, search->logs->dialect->own_log);
    bool is_map = is_own || span_is(name, search->map_name);
    if (is_own) /* it has all that the perf map has of methods, and more */
        close_fd(&search->logs->map.fd);
    struct jit_file *file = is_map ? &search->logs->map : &search->logs->dump;
    if ((is_map || span_is(name, search->dump_name)) && file->is_wanted && file->fd < 0)
        file->fd = keep_if_own(search->process,
                               file_open_located(openat(descriptors, entry, O_PATH | O_CLOEXEC)),
                               target, search->notes);
    return search->logs->map.fd >= 0 && search->logs->dump.fd >= 0;
}

/* Anyone can write to /tmp, and a process that had this pid before may have left a file there. */
static int open_left_file(const struct process *process, const char *name, struct notes *notes)
{
    char path[48];
    snprintf(path, sizeof(path), "/tmp/%s", name);
    int fd = keep_if_own(process,
                         file_open_located(file_locate_in_root(process->root, path, O_NOFOLLOW)),
                         span_from(path), notes);
    struct stat status;
    struct procfs_stat stat;
    if (fd < 0 || fstat(fd, &status) != 0 || !procfs_read_stat(process->directory, &stat))
        close_fd(&fd);
    else if (nanoseconds_of(status.st_mtim) + 10 * MILLISECOND <
             clock_read(CLOCK_REALTIME) - stat.age)
        note_about(notes, NOTE_FILE_REFUSED, process, "refused %s: it is older than the process",
                   path);
    else
        return fd;
    close_fd(&fd);
    return -1;
}

/* A search reads a link for each open file, so one with many sockets is searched less often. */
static void plan_next_search(struct jit_logs *logs, int64_t cost)
{
    int64_t longest = USUAL_SEARCH_INTERVAL + cost * SEARCH_SHARE;
    longest = longest < LONGEST_SEARCH_INTERVAL ? longest : LONGEST_SEARCH_INTERVAL;
    logs->next_search = clock_now() + logs->search_interval;
    int64_t doubled = logs->search_interval * 2 + 10 * MILLISECOND;
    logs->search_interval = doubled < longest ? doubled : longest;
}

void jit_logs_search(struct jit_logs *logs, const struct process *process, struct notes *notes)
{
    if (logs->map.fd >= 0 || logs->dump.fd >= 0 || clock_now() < logs->next_search)
        return;

    struct search search = {.logs = logs, .process = process, .notes = notes};
    snprintf(search.map_name, sizeof(search.map_name), "perf-%d.map", process->inner_pid);
    snprintf(search.dump_name, sizeof(search.dump_name), "jit-%d.dump", process->inner_pid);
    int64_t cpu_before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    procfs_find_descriptor(process->directory, take_open_file, &search);
    plan_next_search(logs, clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_before);
    if (logs->map.is_wanted && logs->map.fd < 0)
        logs->map.fd = open_left_file(process, search.map_name, notes);
    if (logs->dump.is_wanted && logs->dump.fd < 0)
        logs->dump.fd = open_left_file(process, search.dump_name, notes);
    jit_logs_follow(logs);
}

/* 0 for one that is absent, or too large and so closed and never opened again. */
static uint64_t size_to_read(struct jit_file *file, uint64_t offset)
{
    struct stat status;
    uint64_t size = file->fd >= 0 && fstat(file->fd, &status) == 0 ? (uint64_t)status.st_size : 0;
    if (size <= offset || !mapped_file_is_too_large(file->fd))
        return size;
    close_fd(&file->fd);
    file->is_wanted = false;
    file->is_too_large = true;
    return 0;
}

static void follow_map(struct jit_logs *logs)
{
    uint64_t size = size_to_read(&logs->map, logs->map_offset);
    if (size < logs->map_offset) {
        logs->map_has_shrunk |= logs->map.fd >= 0;
        logs->map_offset = 0;
    }
    for (int i = 0; i < MAX_WINDOWS && logs->map_offset < size; i++) {
        SCOPED_BUFFER(window);
        file_read_at(logs->map.fd, logs->map_offset, WINDOW_SIZE, &window);
        size_t used = perf_map_read(buffer_span(&window), &logs->map.log, &logs->refused_lines);
        if (used == 0 && window.size < WINDOW_SIZE)
            break;
        logs->refused_lines += used == 0;
        logs->map_offset += used ? used : window.size;
    }
    /* Now and then a block ends just where a line does. */
    logs->map_is_cut = logs->map_offset < size || (size && size % MAP_BLOCK_SIZE == 0);
}

static void follow_dump(struct jit_logs *logs)
{
    uint64_t size = size_to_read(&logs->dump, logs->jitdump.offset);
    for (int i = 0; i < MAX_WINDOWS && logs->jitdump.offset < size && !logs->jitdump.problem; i++) {
        SCOPED_BUFFER(window);
        uint64_t offset = logs->jitdump.offset;
        file_read_at(logs->dump.fd, offset, WINDOW_SIZE, &window);
        jitdump_read(&logs->jitdump, buffer_span(&window), &logs->dump.log);
        if (logs->jitdump.offset == offset)
            break;
    }
    logs->dump_is_cut = logs->jitdump.offset != size;
}

bool jit_logs_follow(struct jit_logs *logs)
{
    uint64_t before = logs->map.log.replacements + logs->dump.log.replacements;
    follow_map(logs);
    follow_dump(logs);
    return logs->map.log.replacements + logs->dump.log.replacements != before;
}

const char *jit_logs_find(struct jit_logs *logs, uint64_t address, uint64_t time)
{
    const char *dumped = code_log_find(&logs->dump.log, address, time);
    const char *mapped = code_log_find(&logs->map.log, address, time);
    logs->has_missed |= !dumped && !mapped;
    /* Only the dump has times, but one that has stopped is out of date. */
    return dumped && !((logs->dump_is_cut || logs->dialect) && mapped) ? dumped : mapped;
}
