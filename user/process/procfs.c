#include "process/procfs.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "system/file.h"
#include "system/guarded_file.h"
#include "system/mounts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_FILE_SIZE = 256 << 20,
    /* Fields of the stat file, counted from 1. */
    STAT_STATE = 3,
    STAT_FLAGS = 9,
    STAT_START_TIME = 22,
    STAT_START_STACK = 28,
    STAT_PENDING_SIGNALS = 31,
    STAT_EXIT_SIGNAL = 38,
    /* The kernel's flags of a task. */
    TASK_IS_EXITING = 0x4,
    TASK_WAS_KILLED = 0x400,
};

int procfs_open_task(int id)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d", id);
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* A process can hang on a remote file system while it holds the locks that these files need. */
static bool may_hang(int directory, const char *name)
{
    struct span file = span_basename(span_from(name));
    return (span_is(file, "stat") || span_is(file, "maps") || span_is(file, "cmdline")) &&
           mounts_have_remote(directory);
}

bool procfs_read(int directory, const char *name, struct buffer *out)
{
    if (directory == -1) /* keeps the errno of the procfs_open that failed */
        return false;
    int error = -EAGAIN; /* as when no proxy can start */
    if (may_hang(directory, name)) {
        struct guard guard = guard_briefly(0);
        guard.patience.subject = file_place_id(directory, "");
        guard.patience.is_shared = false; /* the kernel answers at once, or not at all */
        error = guarded_read_all(guard, directory, name, MAX_FILE_SIZE, out);
    }
    if (error == -EAGAIN)
        error = file_read_all(directory, name, MAX_FILE_SIZE, out);
    errno = -error;
    return !error;
}

struct task_stat {
    struct procfs_stat stat;
    bool is_first, is_ending, is_runnable;
};

static bool read_task_stat(int directory, const char *path, struct task_stat *task)
{
    SCOPED_BUFFER(file);
    *task = (struct task_stat){0};
    if (!procfs_read(directory, path, &file))
        return false;
    /* The name may itself hold parentheses. */
    struct span text = buffer_span(&file);
    size_t name_end = span_find_last(text, ')');
    struct span name = span_after(span_head(text, name_end), span_find(text, "(") + 1);
    snprintf(task->stat.name, sizeof(task->stat.name), "%.*s", SPAN_ARGS(name));
    struct cursor cursor = cursor_at(text, name_end + 1);
    for (int field = STAT_STATE; field < STAT_EXIT_SIGNAL; field++) {
        if (field == STAT_STATE)
            task->is_runnable = span_is(cursor_word(&cursor), "R");
        else if (field == STAT_FLAGS)
            task->is_ending = cursor_decimal(&cursor) & (TASK_IS_EXITING | TASK_WAS_KILLED);
        else if (field == STAT_START_TIME)
            task->stat.age = clock_read(CLOCK_BOOTTIME) -
                             (int64_t)cursor_decimal(&cursor) * (SECOND / sysconf(_SC_CLK_TCK));
        else if (field == STAT_START_STACK)
            task->stat.start_stack = cursor_decimal(&cursor);
        else if (field == STAT_PENDING_SIGNALS)
            task->is_ending |= cursor_decimal(&cursor) >> (SIGKILL - 1) & 1;
        else
            cursor_word(&cursor);
    }
    task->is_first = !span_is(cursor_word(&cursor), "-1");
    return !cursor.failed;
}

bool procfs_read_stat(int directory, struct procfs_stat *stat)
{
    struct task_stat task, first;
    bool is_read = read_task_stat(directory, "stat", &task);
    *stat = task.stat;
    if (!is_read || task.is_first)
        return is_read;
    uint64_t pid = 0;
    char path[48];
    procfs_read_status(directory, "Tgid:", &pid);
    snprintf(path, sizeof(path), "task/%d/stat", (int)pid);
    is_read = read_task_stat(directory, path, &first);
    *stat = first.stat;
    stat->start_stack = task.stat.start_stack;
    return is_read;
}

bool procfs_is_live(int directory)
{
    struct task_stat task;
    if (directory < 0)
        return false;
    return read_task_stat(directory, "stat", &task) ? !task.is_ending : error_is_passing(-errno);
}

bool procfs_read_status(int directory, const char *key, uint64_t *value)
{
    SCOPED_BUFFER(file);
    procfs_read(directory, "status", &file);
    for (struct cursor lines = cursor_over(buffer_span(&file)); cursor_left(&lines);) {
        struct cursor line = cursor_over(cursor_line(&lines));
        if (!cursor_accept(&line, key))
            continue;
        do
            *value = cursor_decimal(&line);
        while (cursor_left(&line));
        return !line.failed;
    }
    return false;
}

bool procfs_find_entry(int directory, const char *name, procfs_visitor *visit, void *context)
{
    int fd = openat(directory, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = fd < 0 ? NULL : fdopendir(fd);
    if (!entries) {
        close_fd(&fd);
        return false;
    }
    bool found = false;
    for (struct dirent *entry; !found && (entry = readdir(entries));)
        found =
            entry->d_name[0] >= '0' && entry->d_name[0] <= '9' && visit(fd, entry->d_name, context);
    closedir(entries);
    return found;
}

struct link_search {
    procfs_link_visitor *visit;
    void *context;
};

static bool visit_link(int parent, const char *entry, void *context)
{
    const struct link_search *search = context;
    char target[PATH_MAX];
    ssize_t size = readlinkat(parent, entry, target, sizeof(target));
    return size > 0 &&
           search->visit(parent, entry, (struct span){target, (size_t)size}, search->context);
}

bool procfs_find_descriptor(int directory, procfs_link_visitor *visit, void *context)
{
    return procfs_find_entry(directory, "fd", visit_link, &(struct link_search){visit, context});
}

struct thread_search {
    const char *name; /* or NULL */
    int id, directory;
};

static bool thread_has_name(int parent, const char *entry, void *name)
{
    SCOPED_BUFFER(path);
    SCOPED_BUFFER(text);
    buffer_printf(&path, "%s/comm", entry);
    return procfs_read(parent, buffer_text(&path), &text) &&
           span_is(span_without_suffix(buffer_span(&text), "\n"), name);
}

bool procfs_has_thread(int directory, const char *name)
{
    return procfs_find_entry(directory, "task", thread_has_name, (char *)name);
}

static bool open_if_live(int parent, const char *entry, void *context)
{
    struct thread_search *search = context;
    struct task_stat task;
    char path[NAME_MAX + sizeof("/stat")];
    if (search->name && !thread_has_name(parent, entry, (char *)search->name))
        return false;
    /* In this order: if the id is still this process's, it was not another's when it was opened. */
    int id = (int)strtol(entry, NULL, 10), directory = procfs_open_task(id);
    snprintf(path, sizeof(path), "%s/stat", entry);
    if (directory < 0 || !read_task_stat(parent, path, &task) || task.is_ending) {
        close_fd(&directory);
        return false;
    }
    search->id = id;
    search->directory = directory;
    return true;
}

int procfs_open_thread(int directory, const char *name, int *id)
{
    struct thread_search search = {name, *id, -1};
    procfs_find_entry(directory, "task", open_if_live, &search);
    *id = search.id;
    return search.directory;
}

int64_t procfs_thread_age(int directory, const char *name)
{
    int id = 0;
    char path[32];
    struct task_stat task;
    SCOPED_FD thread = procfs_open_thread(directory, name, &id);
    snprintf(path, sizeof(path), "task/%d/stat", id);
    return read_task_stat(thread, path, &task) ? task.stat.age : 0;
}

struct thread_count {
    struct runnable_threads *threads;
    int directory;
    size_t count;
};

static bool is_runnable(const struct thread_count *search, int id)
{
    struct task_stat task;
    char path[32];
    snprintf(path, sizeof(path), "task/%d/stat", id);
    return read_task_stat(search->directory, path, &task) && task.is_runnable &&
           search->threads->is_wanted(span_from(task.stat.name));
}

static bool count_if_runnable(int parent, const char *entry, void *context)
{
    (void)parent;
    struct thread_count *search = context;
    int id = (int)strtol(entry, NULL, 10);
    if (is_runnable(search, id)) {
        search->count++;
        (void)VECTOR_PUSH(&search->threads->ids, id);
    }
    return false;
}

size_t procfs_count_runnable_threads(int directory, struct runnable_threads *threads, size_t enough)
{
    struct thread_count search = {threads, directory, 0};
    VECTOR_FOR_EACH (id, &threads->ids)
        if ((search.count += is_runnable(&search, *id)) >= enough)
            return search.count;
    search.count = threads->ids.count = 0;
    procfs_find_entry(directory, "task", count_if_runnable, &search);
    return search.count;
}

int procfs_open(int pid)
{
    char first;
    int directory = procfs_open_task(pid);
    if (directory < 0 || readlinkat(directory, "root", &first, 1) >= 0 || errno != ENOENT)
        return directory;
    int live = procfs_open_thread(directory, NULL, &pid);
    if (live < 0)
        return directory;
    close_fd(&directory);
    return live;
}

/* The kernel gives the first namespace of each kind a fixed inode number. */
static bool is_in_namespace(const char *path, ino_t inode)
{
    struct stat status;
    return stat(path, &status) != 0 || status.st_ino == inode;
}

bool procfs_is_hosts_pid_namespace(void)
{
    return is_in_namespace("/proc/self/ns/pid", 0xeffffffcU);
}

bool procfs_is_hosts_user_namespace(void)
{
    return is_in_namespace("/proc/self/ns/user", 0xeffffffdU);
}
