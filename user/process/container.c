#include "process/container.h"

#include "process/container_names.h"
#include "process/procfs.h"
#include "system/file.h"
#include "system/guarded_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MAX_JSON_SIZE = 16 << 20,
    /* More than this lies between the environment and the last place that is looked for. */
    CONFIG_BLOCK_SIZE = 64,
    MAX_CONFIG_END_SIZE = 64 << 10,
    REMEMBERED_CONTAINERS = 256,
    SHORTEST_ID_PREFIX = 4,
};

/* An engine's start-up process has the id already, but not yet the root and the mounts. */
static struct remembered {
    char id[CONTAINER_ID_SIZE];
    uint64_t root;
    struct labels labels;
} remembered[REMEMBERED_CONTAINERS];
static size_t next_to_forget;

typedef bool name_reader(struct span text, const char *wanted, struct labels *labels);

/* A process's mounts name the path of its storage. */
static int locate_if_local(int root, const char *path)
{
    struct located_file file;
    if (guarded_locate(guard_briefly(1), root, path, 0, &file) == 0 && file.is_remote)
        close_fd(&file.fd);
    return file.fd;
}

static bool search_directory(int root, const char *path, name_reader *read, const char *wanted,
                             struct labels *labels)
{
    SCOPED_FD located = locate_if_local(root, path);
    DIR *entries = located < 0 ? NULL : opendir(fd_path(located).text);
    if (!entries)
        return false;
    bool is_found = false;
    for (struct dirent *entry; !is_found && (entry = readdir(entries));)
        is_found = read(span_from(entry->d_name), wanted, labels);
    closedir(entries);
    return is_found;
}

static bool search_file(int root, const char *path, name_reader *read, const char *wanted,
                        struct labels *labels)
{
    SCOPED_BUFFER(text);
    SCOPED_FD fd = file_open_located(locate_if_local(root, path));
    return fd >= 0 && file_read_all(AT_FDCWD, fd_path(fd).text, MAX_JSON_SIZE, &text) == 0 &&
           read(buffer_span(&text), wanted, labels);
}

static bool search_storage(int root, struct span storage, const char *id, struct labels *labels)
{
    static const char *const lists[] = {"containers", "volatile-containers"};
    for (size_t i = 0; storage.size && i < COUNT_OF(lists); i++) {
        SCOPED_BUFFER(path);
        buffer_printf(&path, "%.*s/overlay-containers/%s.json", SPAN_ARGS(storage), lists[i]);
        if (search_file(root, buffer_text(&path), container_names_from_storage, id, labels))
            return true;
    }
    return false;
}

/* The file also holds the command and the environment, so it is read from its end to the name. */
static bool search_config(int root, const char *path, struct labels *labels)
{
    SCOPED_FD fd = file_open_located(locate_if_local(root, path));
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return false;
    size_t size = (size_t)status.st_size, taken = 0;
    char *bytes = malloc(MAX_CONFIG_END_SIZE);
    struct span end = {0};
    while (bytes && taken + CONFIG_BLOCK_SIZE <= size && taken < MAX_CONFIG_END_SIZE &&
           !container_config_end_is_whole(span_head(end, 2 * (size_t)CONFIG_BLOCK_SIZE))) {
        taken += CONFIG_BLOCK_SIZE;
        char *block = bytes + MAX_CONFIG_END_SIZE - taken;
        if (pread(fd, block, CONFIG_BLOCK_SIZE, (off_t)(size - taken)) != CONFIG_BLOCK_SIZE)
            break;
        end = (struct span){block, taken};
    }
    bool is_found = container_names_from_config_end(end, labels);
    free(bytes);
    return is_found;
}

/* A mount's path starts at its own file system, and containerd may keep the layers elsewhere. */
static bool search_docker(int root, const struct container_mounts *mounts, const char *id,
                          struct labels *labels)
{
    struct span own = span_without_suffix(mounts->own_files, "/");
    if (!span_is(span_basename(own), id))
        return false;
    const struct span places[] = {mounts->storage, span_from("/var/lib/docker"),
                                  span_without_suffix(span_directory(own), "/containers/")};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        SCOPED_BUFFER(path);
        buffer_printf(&path, "%.*s/containers/%s/config.v2.json", SPAN_ARGS(places[i]), id);
        if (search_config(root, buffer_text(&path), labels))
            return true;
    }
    return false;
}

/* The kubelet links a container's log only after its start, but makes the pod's directory first. */
static bool search_node(const char *root_path, const struct container_mounts *mounts,
                        const char *id, struct labels *labels)
{
    SCOPED_FD root = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (search_directory(root, "/var/log/containers", container_names_from_log, id, labels))
        return true;
    bool is_stored = search_storage(root, mounts->storage, id, labels) ||
                     search_docker(root, mounts, id, labels);
    return search_directory(root, "/var/log/pods", container_names_from_pod_log,
                            labels_get(labels, "pod_uid"), labels) ||
           is_stored;
}

/* False if the process has gone meanwhile, so that another of the container may tell more. */
static bool find_names(int directory, struct span cgroups, const char *id, struct labels *labels)
{
    SCOPED_BUFFER(mountinfo);
    SCOPED_BUFFER(pod_uid);
    procfs_read(directory, "mountinfo", &mountinfo);
    struct container_mounts mounts = container_mounts_read(buffer_span(&mountinfo));
    /* A cgroup namespace hides the part of the path that dotprof shares with the process. */
    buffer_add(&pod_uid, pod_uid_of(cgroups).size ? pod_uid_of(cgroups) : mounts.pod_uid);
    for (size_t i = 0; i < pod_uid.size; i++)
        if (pod_uid.data[i] == '_')
            pod_uid.data[i] = '-';
    labels_set(labels, span_from("pod_uid"), buffer_span(&pod_uid));
    labels_set(labels, span_from("container"), mounts.name);
    /* In a container with the host's pids, the node's files are those of process 1. */
    if (!search_node("/", &mounts, id, labels))
        search_node("/proc/1/root", &mounts, id, labels);
    return mountinfo.size > 0;
}

static struct remembered *recall(const char *id, uint64_t root)
{
    for (struct remembered *each = remembered; each < remembered + COUNT_OF(remembered); each++)
        if (each->root == root && strcmp(each->id, id) == 0)
            return each;
    return NULL;
}

bool container_identify(int directory, char id[CONTAINER_ID_SIZE], struct labels *labels)
{
    SCOPED_BUFFER(cgroups);
    id[0] = '\0';
    if (!procfs_read(directory, "cgroup", &cgroups))
        return false;
    snprintf(id, CONTAINER_ID_SIZE, "%.*s", SPAN_ARGS(container_id_of(buffer_span(&cgroups))));
    if (!id[0])
        return true;
    uint64_t root = file_place_id(directory, "root");
    struct remembered *known = recall(id, root);
    if (!known) {
        known = &remembered[next_to_forget++ % COUNT_OF(remembered)];
        labels_free(&known->labels);
        *known = (struct remembered){.root = root};
        if (find_names(directory, buffer_span(&cgroups), id, &known->labels))
            memcpy(known->id, id, sizeof(known->id));
    }
    labels_set_all(labels, &known->labels);
    return true;
}

bool container_matches(const char *id, const struct labels *labels, const char *wanted)
{
    return strcmp(labels_get(labels, "container"), wanted) == 0 ||
           (strlen(wanted) >= SHORTEST_ID_PREFIX && span_starts_with(span_from(id), wanted));
}
