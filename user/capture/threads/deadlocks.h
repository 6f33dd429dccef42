/* Finds the cycles among threads that wait for each other's locks. */
#pragma once

#include "base/id_map.h"

/*
 * `holders` has, for each thread that waits with no time-out, the thread that it waits for. Each
 * thread of a cycle is put into `cycles` with that cycle's number, from 1.
 */
void deadlocks_find(const struct id_map *holders, struct id_map *cycles);
