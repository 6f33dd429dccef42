#include "symbols/jit_logs.h"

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
    *logs = (struct jit_logs){.map = {.is_wanted = wants_map, .opened.fd = -1},
                              .dump = {.is_wanted = wants_dump, .opened.fd = -1}};
}

void jit_logs_note(struct jit_logs *logs, const struct process *process, struct notes *notes)
{
    if (logs->map.is_too_large || logs->dump.is_too_large)
        note_about(notes, NOTE_FILE_REFUSED, process, "refused its %s: %s",
                   logs->map.is_too_large ? "perf map" : "jitdump", mapped_file_problem(-EFBIG));
    logs->map.is_too_large = logs->dump.is_too_large = false;
    if (logs->map_problem)
        note_about(notes, NOTE_FILE_REFUSED, process, "refused its perf map %s: %s",
                   buffer_text(&logs->map.path), logs->map_problem);
    if (logs->map.has_stalled || logs->dump.has_stalled)
        note_about(notes, NOTE_NO_ANSWER, process,
                   "some of its frames may have no names: the file system of %s does not answer; "
                   "check that mount",
                   buffer_text(logs->map.has_stalled ? &logs->map.path : &logs->dump.path));
    if (logs->map_has_shrunk)
        note_about(notes, NOTE_JIT_LOG_SHRANK, process,
                   "its perf map shrank and was read again from its start, so some names may be "
                   "missing or outdated; leave the file alone while the process runs");
    if (logs->refused_lines)
        note_about(
            notes, NOTE_JIT_LOG_SKIPPED, process,
            "%llu lines of its perf map are not \"START SIZE NAME\", and were skipped; see %s",
            (unsigned long long)logs->refused_lines, buffer_text(&logs->map.path));
    if (logs->jitdump.refused)
        note_about(notes, NOTE_JIT_LOG_SKIPPED, process,
                   "%llu records of its jitdump are too many or too large, and were skipped",
                   (unsigned long long)logs->jitdump.refused);
    if (logs->jitdump.problem)
        note_about(notes, NOTE_JIT_LOG_SKIPPED, process,
                   "its jitdump was read only up to byte %llu: %s; %s writes a perf map instead",
                   (unsigned long long)logs->jitdump.offset, logs->jitdump.problem,
                   logs->dialect ? logs->dialect->map_option : "DOTNET_PerfMapEnabled=3");
    else if (logs->dump_is_cut && logs->has_missed && !jit_file_is_open(&logs->map) &&
             !logs->dialect)
        note_about(notes, NOTE_JIT_LOG_BEHIND, process,
                   "its jitdump stops in the middle of a record, so later code has no names; on "
                   ".NET 10, set DOTNET_PerfMapStubGranularity=2 or DOTNET_PerfMapEnabled=3");
    if (logs->map_is_cut && logs->has_missed && !jit_file_is_open(&logs->dump) && !logs->dialect)
        note_about(notes, NOTE_JIT_LOG_BEHIND, process,
                   "its perf map is not up to date, so its newest code has no names; "
                   ".NET 11 writes the map in blocks, and DOTNET_PerfMapEnabled=1 adds a jitdump "
                   "that it writes at once");
    logs->refused_lines = logs->jitdump.refused = 0;
    logs->has_missed = logs->map_has_shrunk = logs->map.has_stalled = logs->dump.has_stalled =
        false;
    logs->map_problem = NULL;
}

void jit_logs_close(struct jit_logs *logs)
{
    struct jit_file *const files[] = {&logs->map, &logs->dump};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        close_fd(&files[i]->opened.fd);
        buffer_free(&files[i]->path);
        code_log_free(&files[i]->log);
    }
}

struct search {
    struct jit_logs *logs;
    const struct process *process;
    struct notes *notes;
    char map_name[32], dump_name[32];
};

static void close_file(struct jit_file *file)
{
    close_fd(&file->opened.fd);
}

/* Keeps a located file, if it is a regular one of the process's user or root. */
static void keep_if_own(const struct search *search, struct located_file found, struct span path,
                        struct jit_file *file)
{
    const struct process *process = search->process;
    const char *problem = !S_ISREG(found.status.st_mode) ? "it is not a regular file"
                          : found.status.st_uid != 0 && found.status.st_uid != process->uid
                              ? "it belongs to neither the process's user nor root"
                              : NULL;
    if (problem) {
        note_about(search->notes, NOTE_FILE_REFUSED, process, "refused %.*s: %s", SPAN_ARGS(path),
                   problem);
        close_fd(&found.fd);
        return;
    }
    file->opened = found;
    file->opened.fd = found.is_remote ? found.fd : file_open_located(found.fd);
    buffer_truncate(&file->path, 0);
    buffer_add(&file->path, path);
}

static void name_stalled(struct jit_file *file, struct span path)
{
    file->has_stalled = true;
    buffer_truncate(&file->path, 0);
    buffer_add(&file->path, path);
}

/* The runtime keeps both files open, wherever it was told to put them, until a write fails. */
static bool take_open_file(int descriptors, const char *entry, struct span target, void *context)
{
    struct search *search = context;
    struct span name = span_basename(span_without_suffix(target, " (deleted)"));
    bool is_own = search->logs->dialect && span_is(name, search->logs->dialect->own_log);
    bool is_map = is_own || span_is(name, search->map_name);
    if (is_own) /* it has all that the perf map has of methods, and more */
        close_file(&search->logs->map);
    struct jit_file *file = is_map ? &search->logs->map : &search->logs->dump;
    struct located_file found;
    if ((is_map || span_is(name, search->dump_name)) && file->is_wanted &&
        !jit_file_is_open(file)) {
        int error = guarded_follow(search->logs->guard, descriptors, entry, false, &found);
        if (!error)
            keep_if_own(search, found, target, file);
        else if (error == -ETIMEDOUT)
            name_stalled(file, target);
    }
    return jit_file_is_open(&search->logs->map) && jit_file_is_open(&search->logs->dump);
}

/* Anyone can write to /tmp, and a process that had this pid before may have left a file there. */
static void open_left_file(const struct search *search, const char *name, struct jit_file *file)
{
    const struct process *process = search->process;
    char path[48];
    struct located_file found;
    struct procfs_stat stat;
    snprintf(path, sizeof(path), "/tmp/%s", name);
    if (!file->is_wanted || jit_file_is_open(file) ||
        guarded_locate(search->logs->guard, process->root, path, O_NOFOLLOW, &found) != 0)
        return;
    keep_if_own(search, found, span_from(path), file);
    if (!jit_file_is_open(file) || !procfs_read_stat(process->directory, &stat)) {
        close_file(file);
    } else if (nanoseconds_of(found.status.st_mtim) + 10 * MILLISECOND <
               clock_read(CLOCK_REALTIME) - stat.age) {
        note_about(search->notes, NOTE_FILE_REFUSED, process,
                   "refused %s: it is older than the process", path);
        close_file(file);
    }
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
    if (jit_logs_are_open(logs) || clock_now() < logs->next_search)
        return;

    logs->guard = guard_briefly(process->pid);
    struct search search = {.logs = logs, .process = process, .notes = notes};
    snprintf(search.map_name, sizeof(search.map_name), "perf-%d.map", process->inner_pid);
    snprintf(search.dump_name, sizeof(search.dump_name), "jit-%d.dump", process->inner_pid);
    int64_t cpu_before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    procfs_find_descriptor(process->directory, take_open_file, &search);
    plan_next_search(logs, clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_before);
    open_left_file(&search, search.map_name, &logs->map);
    open_left_file(&search, search.dump_name, &logs->dump);
    jit_logs_follow(logs);
}

/*
 * 0 for one that is absent, or too large and so closed and never opened again. One that does not
 * answer has nothing new.
 */
static uint64_t size_to_read(struct jit_logs *logs, struct jit_file *file, uint64_t offset)
{
    struct located_file *opened = &file->opened;
    int error = jit_file_is_open(file) ? guarded_stat(logs->guard, opened) : -ENOENT;
    file->has_stalled |= error == -ETIMEDOUT;
    uint64_t size = error_is_passing(error) ? offset : error ? 0 : (uint64_t)opened->status.st_size;
    if (size <= offset || opened->is_remote || !mapped_file_is_too_large(opened->fd))
        return size;
    close_file(file);
    file->is_wanted = false;
    file->is_too_large = true;
    return 0;
}

static void read_window(struct jit_logs *logs, struct jit_file *file, uint64_t offset,
                        struct buffer *window)
{
    if (!file->opened.is_remote)
        file_read_at(file->opened.fd, offset, WINDOW_SIZE, window);
    else if (guarded_read_at(logs->guard, file->opened.fd, "", offset, WINDOW_SIZE, window) ==
             -ETIMEDOUT)
        file->has_stalled = true;
}

static void follow_map(struct jit_logs *logs)
{
    uint64_t size = size_to_read(logs, &logs->map, logs->map_offset);
    if (size < logs->map_offset) {
        logs->map_has_shrunk |= jit_file_is_open(&logs->map);
        logs->map_offset = 0;
    }
    for (int i = 0; i < MAX_WINDOWS && logs->map_offset < size; i++) {
        SCOPED_BUFFER(window);
        read_window(logs, &logs->map, logs->map_offset, &window);
        if (!logs->map_offset && (logs->map_problem = perf_map_problem(buffer_span(&window)))) {
            close_file(&logs->map);
            logs->map.is_wanted = false;
            return;
        }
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
    uint64_t size = size_to_read(logs, &logs->dump, logs->jitdump.offset);
    for (int i = 0; i < MAX_WINDOWS && logs->jitdump.offset < size && !logs->jitdump.problem; i++) {
        SCOPED_BUFFER(window);
        uint64_t offset = logs->jitdump.offset;
        read_window(logs, &logs->dump, offset, &window);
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
