/*
 * The processes with a runtime that may hang on a remote file system with their mappings locked.
 * To attach or remove a uprobe, the kernel takes that lock of every process that maps the file, and
 * meanwhile holds up every fork on the machine. Any thread may call these.
 */
#pragma once

#include "base/vector.h"

#include <pthread.h>

struct hang_watch {
    pthread_mutex_t lock;
    VECTOR(int) pids;
};

void hang_watch_init(struct hang_watch *watch);
/* False when out of memory. */
bool hang_watch_add(struct hang_watch *watch, int pid);
void hang_watch_remove(struct hang_watch *watch, int pid);
/* For a worker: whether one of them keeps its lock. */
bool hang_watch_finds_one(struct hang_watch *watch);
