/* The container that a process is in. No engine and no API server is asked: only files are read. */
#pragma once

#include "process/labels.h"

enum {
    CONTAINER_ID_SIZE = 65,
};

/*
 * Takes a descriptor for /proc/PID. Leaves the id empty outside a container. Adds those of the
 * labels container, pod, namespace and pod_uid that the node tells. False, with errno, if its
 * cgroups cannot be read.
 */
bool container_identify(int directory, char id[CONTAINER_ID_SIZE], struct labels *labels);
/* Whether `wanted` is the container's name, or the start of its id. */
bool container_matches(const char *id, const struct labels *labels, const char *wanted);
