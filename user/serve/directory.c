#include "serve/directory.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "profile/pprof_writer.h"
#include "system/file.h"
#include "system/sudo.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAME_START "dotprof-########T######.###Z"
#define NAME_END ".pb.gz"

enum {
    QUEUE_SIZE = 32 << 20,
};

struct own_file {
    uint64_t written_at, size;
    char name[sizeof(((struct payload *)0)->name)];
    bool is_deleted;
};

struct own_files {
    VECTOR(struct own_file) list;
    uint64_t size;
};

struct deletions {
    size_t count;
    const char *first, *last;
};

const char *dump_reason_name(enum dump_reason reason)
{
    static const char *const names[DUMP_REASON_COUNT] = {
        "", "signal", "gc-pause", "induced-gc", "cpu", "starvation", "throttled", "memory"};
    return names[reason];
}

bool directory_name_is_own(const char *name)
{
    struct cursor cursor = cursor_over(span_from(name));
    for (const char *expected = NAME_START; *expected; expected++) {
        int found = cursor_u8(&cursor);
        if (*expected == '#' ? !isdigit(found) : found != *expected)
            return false;
    }
    bool is_known = !cursor_accept(&cursor, "-");
    for (int i = DUMP_ON_SIGNAL; i < DUMP_REASON_COUNT && !is_known; i++)
        is_known = cursor_accept(&cursor, dump_reason_name(i));
    return is_known && span_is(cursor_rest(&cursor), NAME_END);
}

static uint64_t key_of(const char *name)
{
    return hash_bytes(span_from(name)) | 1;
}

static void list_own_files(DIR *entries, struct own_files *files)
{
    for (struct dirent *entry; (entry = readdir(entries));) {
        struct stat status;
        if (!directory_name_is_own(entry->d_name) ||
            fstatat(dirfd(entries), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        struct own_file file = {.written_at = (uint64_t)nanoseconds_of(status.st_mtim),
                                .size = (uint64_t)status.st_size};
        memcpy(file.name, entry->d_name, strlen(entry->d_name));
        files->size += VECTOR_PUSH(&files->list, file) ? file.size : 0;
    }
    VECTOR_SORT(&files->list, compare_first_u64);
}

static void delete_file(const struct directory *directory, DIR *entries, const char *name,
                        struct deletions *deletions)
{
    if (unlinkat(dirfd(entries), name, 0) == 0) {
        deletions->first = deletions->count++ ? deletions->first : name;
        deletions->last = name;
    } else if (errno != ENOENT) {
        say("cannot delete %s/%s: %s", directory->path, name, strerror(errno));
    }
}

static void tell_of_deletions(const struct directory *directory, struct deletions deletions,
                              const char *option)
{
    if (deletions.count == 1)
        say("deleted %s/%s, to keep to %s", directory->path, deletions.first, option);
    else if (deletions.count)
        say("deleted %zu files in %s, from %s to %s, to keep to %s", deletions.count,
            directory->path, deletions.first, deletions.last, option);
}

/* Oldest first, and before the new file is written, so that a full disk can recover. */
static void make_room(struct directory *directory, uint64_t new_size)
{
    DIR *entries = opendir(directory->path);
    if (!entries)
        return;
    const struct file_options *limits = directory->limits;
    struct own_files files = {.size = new_size};
    struct deletions for_age = {0}, for_size = {0};
    struct id_map still_there = {0};
    list_own_files(entries, &files);
    int64_t oldest_kept = clock_read(CLOCK_REALTIME) - limits->max_age;
    VECTOR_FOR_EACH (file, &files.list) {
        bool is_of_this_run = id_map_get(&directory->written, key_of(file->name));
        bool is_too_old = (int64_t)file->written_at < oldest_kept &&
                          (is_of_this_run || !limits->spares_earlier_files);
        if (is_too_old) {
            delete_file(directory, entries, file->name, &for_age);
            files.size -= file->size;
            file->is_deleted = true;
        } else if (is_of_this_run) { /* without memory for this, it is merely kept longer */
            id_map_put(&still_there, key_of(file->name), true);
        }
    }
    VECTOR_FOR_EACH (file, &files.list) {
        if (!file->is_deleted && files.size > limits->max_size) {
            delete_file(directory, entries, file->name, &for_size);
            files.size -= file->size;
        }
    }
    tell_of_deletions(directory, for_age, "--retain-age");
    tell_of_deletions(directory, for_size, "--retain-size");
    id_map_free(&directory->written);
    directory->written = still_there;
    VECTOR_FREE(&files.list);
    closedir(entries);
}

static enum outcome write_file(void *context, struct attempt *attempt)
{
    struct directory *directory = context;
    const struct payload *payload = attempt->payload;
    SCOPED_BUFFER(path);
    buffer_printf(&path, "%s/%s", directory->path, payload->name);
    if (directory->limits)
        make_room(directory, payload->bytes.size);
    int error = path.failed
                    ? -ENOMEM
                    : file_replace(buffer_text(&path), buffer_span(&payload->bytes), sudo_user());
    if (!error) {
        if (directory->limits && directory->limits->spares_earlier_files)
            id_map_put(&directory->written, key_of(payload->name), true);
        say("wrote %s", buffer_text(&path));
        return OUTCOME_DELIVERED;
    }
    buffer_printf(&attempt->problem, "%s%s", strerror(-error),
                  directory->limits ? "" : "; give --dump-dir");
    return directory->limits ? OUTCOME_FAILED : OUTCOME_REFUSED;
}

/* The lock keeps a second dotprof, with other limits, from deleting this one's files. */
static bool claim(struct directory *directory)
{
    const char *path = directory->path;
    const struct file_owner *owner = sudo_user();
    bool is_new = mkdir(path, 0700) == 0;
    int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC | (is_new ? O_NOFOLLOW : 0);
    if ((!is_new && errno != EEXIST) || (directory->lock = open(path, flags)) < 0 ||
        faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0)
        return fail("cannot write in the directory '%s': %s; create it, or choose another", path,
                    strerror(errno));
    if (is_new && owner && fchown(directory->lock, owner->user, owner->group) != 0)
        say("'%s' belongs to root, not to the user who called sudo: %s", path, strerror(errno));
    return flock(directory->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           fail("another dotprof writes in '%s'; give each a directory of its own", path);
}

bool directory_open(struct directory *directory, const char *path,
                    const struct file_options *limits)
{
    *directory = (struct directory){.path = path, .limits = limits, .lock = -1};
    if (limits && !claim(directory))
        return false;
    directory->queue = delivery_queue_open((struct destination){
        .name = path, .deliver = write_file, .context = directory, .queue_size = QUEUE_SIZE});
    return directory->queue;
}

bool directory_is_at(const struct directory *directory, const char *path)
{
    struct stat own, other;
    return directory->path && stat(directory->path, &own) == 0 && stat(path, &other) == 0 &&
           own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

void directory_add(struct directory *directory, const struct profile *profile,
                   enum dump_reason reason, int64_t time)
{
    SCOPED_BUFFER(bytes);
    SCOPED_BUFFER(name);
    char stamp[32];
    struct tm parts;
    strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%S", gmtime_r(&(time_t){time / SECOND}, &parts));
    buffer_printf(&name, "dotprof-%s.%03dZ%s%s" NAME_END, stamp, (int)(time % SECOND / MILLISECOND),
                  reason == DUMP_NONE ? "" : "-", dump_reason_name(reason));
    pprof_write(profile, &bytes);
    bytes.failed |= name.failed;
    delivery_queue_add(directory->queue, buffer_text(&name), &bytes);
}

bool directory_close(struct directory *directory, int64_t deadline)
{
    if (directory->path)
        close_fd(&directory->lock);
    bool is_idle = delivery_queue_close(directory->queue, deadline);
    if (is_idle)
        id_map_free(&directory->written);
    return is_idle;
}
