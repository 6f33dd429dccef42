#include "process/procfs.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MAX_FILE_SIZE = 256 << 20,
    /* Fields of the stat file, counted from 1. */
    STAT_STATE = 3,
    STAT_START_TIME = 22,
    STAT_START_STACK = 28,
};

int procfs_open(int pid)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d", pid);
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

bool procfs_read(int directory, const char *name, struct buffer *out)
{
    /* Keeps the errno of the procfs_open that failed. */
    return directory != -1 && file_read_all(directory, name, MAX_FILE_SIZE, out) == 0;
}

bool procfs_read_stat(int directory, struct procfs_stat *stat)
{
    SCOPED_BUFFER(file);
    *stat = (struct procfs_stat){0};
    if (!procfs_read(directory, "stat", &file))
        return false;
    /* The name may itself hold parentheses. */
    struct span text = buffer_span(&file);
    size_t name_end = span_find_last(text, ')');
    struct span name = span_after(span_head(text, name_end), span_find(text, "(") + 1);
    snprintf(stat->name, sizeof(stat->name), "%.*s", SPAN_ARGS(name));
    struct cursor cursor = cursor_at(text, name_end + 1);
    for (int field = STAT_STATE; field < STAT_START_STACK; field++) {
        if (field == STAT_START_TIME)
            stat->age = clock_read(CLOCK_BOOTTIME) -
                        (int64_t)cursor_decimal(&cursor) * (SECOND / sysconf(_SC_CLK_TCK));
        else
            cursor_word(&cursor);
    }
    stat->start_stack = cursor_decimal(&cursor);
    return !cursor.failed;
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

/* Empty for any other file. */
static struct span assembly_name(struct span path)
{
    bool is_assembly = span_ends_with(path, ".dll") || span_ends_with(path, ".exe");
    return span_basename(span_head(path, is_assembly ? path.size - strlen(".dll") : 0));
}

struct span dotnet_application_name(struct span arguments)
{
    struct cursor cursor = cursor_over(arguments);
    cursor_until(&cursor, '\0');
    while (cursor_left(&cursor)) {
        struct span argument = cursor_until(&cursor, '\0');
        if (span_starts_with(argument, "--")) /* each of the host's options takes a value */
            cursor_until(&cursor, '\0');
        else if (!span_is(argument, "exec"))
            return assembly_name(argument);
    }
    return span_from("");
}

struct span mono_application_name(struct span arguments)
{
    struct cursor cursor = cursor_over(arguments);
    cursor_until(&cursor, '\0');
    while (cursor_left(&cursor)) {
        struct span argument = cursor_until(&cursor, '\0');
        if (span_is(argument, "--config")) /* the other options have their values after = */
            cursor_until(&cursor, '\0');
        else if (!span_starts_with(argument, "-"))
            return assembly_name(argument);
    }
    return span_from("");
}
