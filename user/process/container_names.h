/* Finds the names of a container in the texts that the kernel and container engines keep. */
#pragma once

#include "process/labels.h"

/* These give an empty span for what is not there. */

/* The innermost 64-digit id in the text of a cgroup file. */
struct span container_id_of(struct span cgroups);
/* As a cgroup spells it: systemd's driver puts _ for -. */
struct span pod_uid_of(struct span cgroups);

/* What the mountinfo file of a container's process tells. */
struct container_mounts {
    struct span pod_uid, name; /* under Kubernetes */
    struct span storage;       /* the engine's directory, such as /var/lib/containers/storage */
    struct span own_files;     /* under Docker: its directory, within the file system that has it */
};
struct container_mounts container_mounts_read(struct span mountinfo);

/* These add labels, and return whether the text was about this pod or container. */

/* An entry of /var/log/pods: NAMESPACE_POD_UID. */
bool container_names_from_pod_log(struct span entry, const char *pod_uid, struct labels *labels);
/* An entry of /var/log/containers: POD_NAMESPACE_CONTAINER-ID.log. */
bool container_names_from_log(struct span entry, const char *id, struct labels *labels);
/* The containers.json of podman and CRI-O. */
bool container_names_from_storage(struct span json, const char *id, struct labels *labels);

/* The end of Docker's config.v2.json, which has the name after the container's environment. */
bool container_names_from_config_end(struct span end, struct labels *labels);
/* Whether the name cannot come before this end, so that nothing before it may be read. */
bool container_config_end_is_whole(struct span end);
