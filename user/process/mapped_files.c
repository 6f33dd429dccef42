#include "process/mapped_files.h"

#include "process/remote_files.h"
#include "system/file.h"
#include "system/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/vfs.h>

enum {
    MOST_FILES_EACH = 4096,
};

/* An overlay may give a file one inode number in maps and another in stat. */
static bool is_overlaid(const struct located_file *file)
{
    struct statfs system;
    return !file->is_remote && fstatfs(file->fd, &system) == 0 &&
           system.f_type == OVERLAYFS_SUPER_MAGIC;
}

static int locate_through_mapping(struct guard guard, struct mapping_place place,
                                  struct located_file *file)
{
    SCOPED_BUFFER(link);
    mapping_add_link(place.mapping, &link);
    int error = guarded_follow(guard, place.directory, buffer_text(&link), place.is_at_risk, file);
    if (error || file->status.st_ino == place.mapping->inode || is_overlaid(file))
        return error;
    close_fd(&file->fd);
    return -ENOENT;
}

/* For a process that has gone. A file that changed since may have taken the same inode number. */
static int locate_by_path(struct guard guard, struct mapping_place place, struct located_file *file)
{
    const struct mapping *mapping = place.mapping;
    bool has_root = place.root >= 0;
    int error = guarded_locate(guard, has_root ? place.root : AT_FDCWD, mapping->path, 0, file);
    if (error || (file->status.st_ino == mapping->inode &&
                  (has_root || file->status.st_dev == mapping->device) &&
                  nanoseconds_of(file->status.st_ctim) <= mapping->seen_at))
        return error;
    close_fd(&file->fd);
    return -ESTALE;
}

int mapped_files_locate(struct guard guard, struct mapping_place place, struct located_file *file)
{
    int error = locate_through_mapping(guard, place, file);
    return error && !error_is_passing(error) ? locate_by_path(guard, place, file) : error;
}

/* Each file takes one of dotprof's descriptors and one of its mappings. */
static uint64_t most_files_each(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur / 2 < MOST_FILES_EACH ? limit.rlim_cur / 2 : MOST_FILES_EACH;
}

static bool is_within_quota(struct modules *modules, const struct process *process)
{
    if (id_map_get(&modules->opened_by_pid, (uint64_t)process->pid) < most_files_each())
        return true;
    note_about(modules->notes, NOTE_FILE_QUOTA, process,
               "only %llu of its files were read, so the others' frames have no names; the "
               "limit is half of `ulimit -n`, up to %d",
               (unsigned long long)most_files_each(), MOST_FILES_EACH);
    return false;
}

static int open_local(struct modules *modules, const struct process *process,
                      struct mapping *mapping)
{
    struct guard guard = guard_briefly(process->pid);
    struct mapping_place place = {process->directory, process->root, process->is_at_risk, mapping};
    struct located_file file;
    int error = mapped_files_locate(guard, place, &file);
    int fd = error ? error : file.is_remote ? -ESTALE : guarded_open(guard, &file);
    close_fd(&file.fd);
    if (fd >= 0 && mapped_file_is_too_large(fd))
        note(modules->notes, NOTE_FILE_REFUSED, "refused %s: %s", mapping->path,
             mapped_file_problem(-EFBIG));
    if (fd >= 0)
        mapping->module =
            modules_add(modules, (struct opened_file){fd, -1, file.status}, process->pid);
    return fd < 0 ? fd : 0;
}

static struct module *open_mapping(struct modules *modules, struct process *process,
                                   struct mapping *mapping, bool waits)
{
    if (mapping->is_opened)
        return mapping->module;
    int error = 0;
    if (strcmp(mapping->path, "[vdso]") == 0) {
        mapping->module = mapping->start > UINT32_MAX ? modules_add_vdso(modules) : NULL;
    } else if (mapping_is_file(mapping) && is_within_quota(modules, process)) {
        bool is_remote = mapping_is_remote(mapping, span_from(mapping->path), process->pid);
        process->is_at_risk |= is_remote;
        error = is_remote ? remote_files_open(modules, process, mapping, waits)
                          : open_local(modules, process, mapping);
    }
    process_count_failure(process, error);
    mapping->is_opened = !error_is_passing(error);
    return mapping->module;
}

struct module *modules_open(struct modules *modules, struct process *process,
                            struct mapping *mapping)
{
    return open_mapping(modules, process, mapping, false);
}

struct module *modules_open_soon(struct modules *modules, struct process *process,
                                 struct mapping *mapping)
{
    return open_mapping(modules, process, mapping, true);
}

struct module *modules_open_path(struct modules *modules, struct process *process, const char *path)
{
    struct guard guard = guard_briefly(process->pid);
    struct located_file file;
    int error = guarded_locate(guard, process->root, path, 0, &file);
    struct module *module = error ? NULL : modules_find(modules, &file.status);
    int fd = error || module ? error : guarded_open(guard, &file);
    process_count_failure(process, fd);
    if (!file.is_remote || module || fd < 0)
        close_fd(&file.fd);
    return module || fd < 0
               ? module
               : modules_add(modules, (struct opened_file){fd, file.fd, file.status}, 0);
}
