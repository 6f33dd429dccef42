#include "process/hang_watch.h"

#include "process/procfs.h"
#include "system/file.h"
#include "system/guarded_file.h"

#include <errno.h>

void hang_watch_init(struct hang_watch *watch)
{
    *watch = (struct hang_watch){.lock = PTHREAD_MUTEX_INITIALIZER};
}

bool hang_watch_add(struct hang_watch *watch, int pid)
{
    pthread_mutex_lock(&watch->lock);
    bool is_added = VECTOR_PUSH(&watch->pids, pid);
    pthread_mutex_unlock(&watch->lock);
    return is_added;
}

void hang_watch_remove(struct hang_watch *watch, int pid)
{
    size_t kept = 0;
    pthread_mutex_lock(&watch->lock);
    VECTOR_FOR_EACH (each, &watch->pids)
        if (*each != pid)
            watch->pids.items[kept++] = *each;
    if (!(watch->pids.count = kept))
        VECTOR_FREE(&watch->pids);
    pthread_mutex_unlock(&watch->lock);
}

/* 0 past the last. */
static int pid_at(struct hang_watch *watch, size_t index)
{
    pthread_mutex_lock(&watch->lock);
    int pid = index < watch->pids.count ? watch->pids.items[index] : 0;
    pthread_mutex_unlock(&watch->lock);
    return pid;
}

/* A read of pagemap takes the lock, and touches no page. */
static bool hangs(int pid)
{
    SCOPED_BUFFER(entry);
    SCOPED_FD directory = procfs_open(pid);
    struct guard guard = {pid, {(uint64_t)pid | UINT64_C(1) << 62, SECOND, false}};
    return guarded_read_at(guard, directory, "pagemap", 0, sizeof(uint64_t), &entry) == -ETIMEDOUT;
}

bool hang_watch_finds_one(struct hang_watch *watch)
{
    int pid;
    for (size_t i = 0; (pid = pid_at(watch, i)) && !hangs(pid);)
        i++;
    return pid;
}
