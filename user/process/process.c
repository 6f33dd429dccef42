#include "process/process.h"

#include "process/procfs.h"
#include "system/file.h"
#include "system/guarded_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

void process_init(struct process *process, int pid)
{
    *process = (struct process){.pid = pid,
                                .inner_pid = pid,
                                .thread_id = pid,
                                .directory = -1,
                                .first_directory = -1,
                                .root = -1,
                                .memory = -1};
}

void process_free(struct process *process)
{
    close_fd(&process->directory);
    close_fd(&process->first_directory);
    close_fd(&process->root);
    close_fd(&process->memory);
    labels_free(&process->labels);
    address_space_free(&process->code);
    address_space_free(&process->remote);
}

void process_count_failure(struct process *process, int error)
{
    if (!error_is_passing(error))
        return;
    process->setbacks++;
    process->setback = error;
}

static void open_root(struct process *process)
{
    process->root = openat(process->directory, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    int error = process->root < 0 ? -errno : 0;
    process->root_is_denied = error == -EACCES || error == -EPERM;
    process->root_id = file_place_id(process->root, "");
    process_count_failure(process, error);
}

static bool move_to_thread(struct process *process, const char *name)
{
    bool is_on_first = process->first_directory < 0;
    int directory = procfs_open_thread(is_on_first ? process->directory : process->first_directory,
                                       name, &process->thread_id);
    if (directory < 0)
        return false;
    if (is_on_first)
        process->first_directory = process->directory;
    else
        close_fd(&process->directory);
    process->directory = directory;
    /* These may have been opened as the last thread was exiting. */
    close_fd(&process->memory);
    if (process->root < 0)
        open_root(process);
    return true;
}

bool process_has_first_thread(const struct process *process)
{
    return procfs_is_live(process->first_directory < 0 ? process->directory
                                                       : process->first_directory);
}

bool process_keep_thread(struct process *process)
{
    return procfs_is_live(process->directory) || move_to_thread(process, NULL);
}

void process_prefer_thread(struct process *process, const char *name)
{
    move_to_thread(process, name);
}

bool process_open(struct process *process)
{
    if (process->directory < 0 && (process->directory = procfs_open_task(process->pid)) < 0)
        process_count_failure(process, -errno);
    if (process->root < 0)
        open_root(process);
    if (process->root < 0)
        process_keep_thread(process);
    uint64_t value;
    errno = 0;
    if (procfs_read_status(process->directory, "NStgid:", &value))
        process->inner_pid = (int)value;
    else
        process_count_failure(process, -errno);
    if (procfs_read_status(process->directory, "Uid:", &value))
        process->uid = (uint32_t)value;
    char id[CONTAINER_ID_SIZE];
    if (container_identify(process->directory, id, &process->labels))
        memcpy(process->container_id, id, sizeof(id));
    else
        process_count_failure(process, -errno);
    return process->root >= 0;
}

void process_take_surroundings(struct process *process, const struct process *parent)
{
    process->root = fcntl(parent->root, F_DUPFD_CLOEXEC, 0);
    process->root_id = parent->root_id;
    memcpy(process->container_id, parent->container_id, sizeof(process->container_id));
    labels_set_all(&process->labels, &parent->labels);
}

const char *process_name(const struct process *process)
{
    return process->application[0] ? process->application : process->comm;
}

struct span process_program_path(const struct process *process)
{
    VECTOR_FOR_EACH (mapping, &process->code.mappings)
        if (mapping_is_file(mapping))
            return mapping_path(mapping);
    return span_from("");
}
