#include "system/mounts.h"

#include "base/clock.h"
#include "base/id_map.h"
#include "system/file.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#define VALID_FOR SECOND /* the kernel gives a number to the next mount once it is free */
#define MOUNT_KEY (UINT64_C(1) << 63)
#define NAMESPACE_KEY (UINT64_C(1) << 62)

enum {
    MAX_TABLE_SIZE = 64 << 20,
    MAX_VERDICTS = 64 * 1024,
};

static const char *const remote_types[] = {"9p",   "afs",    "beegfs",   "ceph",  "cifs", "coda",
                                           "fuse", "gpfs",   "lustre",   "nfs",   "nfs4", "pvfs2",
                                           "smb3", "vboxsf", "virtiofs", "wekafs"};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* By device, mount and namespace: the time of each, whose lowest bit is set if it is remote.
 */
static struct id_map verdicts;
static atomic_bool has_remote;

struct mount mount_read(struct span text)
{
    struct cursor line = cursor_over(text);
    struct mount mount = {.id = cursor_decimal(&line)};
    cursor_word(&line); /* parent */
    uint64_t major = cursor_decimal(&line);
    cursor_accept(&line, ":");
    mount.device = makedev(major, cursor_decimal(&line));
    mount.root = cursor_word(&line);
    mount.point = cursor_word(&line);
    cursor_skip(&line, span_find(cursor_rest(&line), " - ") + strlen(" - "));
    mount.type = cursor_word(&line);
    cursor_word(&line); /* source */
    mount.options = cursor_word(&line);
    return mount;
}

static bool is_remote_type(struct span type)
{
    for (size_t i = 0; i < COUNT_OF(remote_types); i++)
        if (span_is(span_head(type, span_find(type, ".")), remote_types[i]))
            return true;
    return false;
}

static void put(uint64_t key, int64_t now, bool is_remote)
{
    id_map_put(&verdicts, key, ((uint64_t)now & ~UINT64_C(1)) | is_remote);
    has_remote |= is_remote;
}

/* Under the lock. False if it cannot be read. */
static bool read_table(int directory, const char *path, int64_t now)
{
    SCOPED_BUFFER(table);
    file_read_all(directory, path, MAX_TABLE_SIZE, &table);
    if (verdicts.count > MAX_VERDICTS)
        id_map_free(&verdicts);
    for (struct cursor lines = cursor_over(buffer_span(&table)); cursor_left(&lines);) {
        struct mount mount = mount_read(cursor_line(&lines));
        put(mount.device, now, is_remote_type(mount.type));
        put(mount.id | MOUNT_KEY, now, is_remote_type(mount.type));
    }
    return table.size > 0;
}

static bool is_current(uint64_t key, int64_t now)
{
    return now - (int64_t)id_map_get(&verdicts, key) < VALID_FOR;
}

static bool is_remote(int pid, uint64_t key)
{
    char path[48];
    snprintf(path, sizeof(path), pid ? "/proc/%d/mountinfo" : "/proc/self/mountinfo", pid);
    pthread_mutex_lock(&lock);
    int64_t now = clock_now();
    /* If the process has gone, the last verdict stands. */
    bool is_read = !is_current(key, now) && read_table(AT_FDCWD, path, now);
    if (!is_current(key, now))
        read_table(AT_FDCWD, "/proc/self/mountinfo", now);
    if (!is_current(key, now) && is_read)
        put(key, now, true);
    uint64_t verdict = id_map_get(&verdicts, key);
    pthread_mutex_unlock(&lock);
    return !verdict || verdict & 1;
}

/* That of memfds and shared anonymous memory, which is mounted nowhere. */
static uint64_t memory_device(void)
{
    static _Atomic uint64_t device;
    struct stat status;
    SCOPED_FD fd = device ? -1 : memfd_create("", MFD_CLOEXEC);
    if (fd >= 0 && fstat(fd, &status) == 0)
        device = status.st_dev;
    return device;
}

static bool is_surely_local(uint64_t device)
{
    return major(device) != 0 || device == memory_device();
}

bool mounts_device_is_remote(int pid, uint64_t device)
{
    return !is_surely_local(device) && is_remote(pid, device);
}

/* By its mount, since a subvolume or an overlay gives files devices that no table lists. */
bool mounts_file_is_remote(int pid, int fd)
{
    struct statx status;
    return statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &status) == 0 &&
           !is_surely_local(makedev(status.stx_dev_major, status.stx_dev_minor)) &&
           is_remote(pid, status.stx_mnt_id | MOUNT_KEY);
}

bool mounts_have_remote(int directory)
{
    struct stat namespace;
    if (has_remote || fstatat(directory, "ns/mnt", &namespace, 0) != 0)
        return has_remote;
    pthread_mutex_lock(&lock);
    int64_t now = clock_now();
    if (!is_current(namespace.st_ino | NAMESPACE_KEY, now) &&
        read_table(directory, "mountinfo", now))
        put(namespace.st_ino | NAMESPACE_KEY, now, false);
    pthread_mutex_unlock(&lock);
    return has_remote;
}
