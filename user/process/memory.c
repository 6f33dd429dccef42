/* Reads a process's memory, without making it or dotprof wait for a remote file system. */
#include "process/process.h"

#include "base/text.h"
#include "system/file.h"
#include "system/guarded_file.h"
#include "system/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define PAGE_IS_HELD (UINT64_C(3) << 62) /* in pagemap: it is present, or swapped out */

bool mapping_is_remote(const struct mapping *mapping, struct span path, int pid)
{
    /* The kernel's own objects have devices that are mounted nowhere, or are not paths at all. */
    static const char own_paths[] = "/[ /anon_hugepage /dmabuf: /memfd:";
    return mapping->inode && span_starts_with(path, "/") &&
           !(span_find_last(path, '/') == 0 && text_starts_with_any(path, own_paths)) &&
           mounts_device_is_remote(pid, mapping->device);
}

void process_find_remote_memory(struct process *process, struct span maps)
{
    process->remote.mappings.count = 0;
    for (struct cursor lines = cursor_over(maps); cursor_left(&lines);) {
        struct mapping mapping;
        struct span path;
        if (mapping_read(cursor_until(&lines, '\n'), &mapping, &path) &&
            mapping_is_remote(&mapping, path, process->pid)) {
            process->is_at_risk = true;
            address_space_add(&process->remote, mapping);
        }
    }
}

void mapping_add_link(const struct mapping *mapping, struct buffer *out)
{
    buffer_printf(out, "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
}

/*
 * Reading a page that is not in memory holds the process's own lock on its mappings until the page
 * comes, and so could hang it. Such a page has what its file has.
 */
static int read_remote_page(struct process *process, const struct mapping *mapping,
                            uint64_t address, size_t size, struct buffer *out)
{
    SCOPED_BUFFER(entry);
    SCOPED_BUFFER(link);
    struct guard guard = guard_briefly(process->pid);
    uint64_t page = address / (uint64_t)sysconf(_SC_PAGESIZE);
    int error = guarded_read_at(guard, process->directory, "pagemap", page * 8, 8, &entry);
    if (error || span_uint(buffer_span(&entry), 0, 8) & PAGE_IS_HELD)
        return error ? error : guarded_read_at(guard, process->memory, NULL, address, size, out);
    mapping_add_link(mapping, &link);
    return guarded_read_at(guard, process->directory, buffer_text(&link),
                           address - mapping->start + mapping->offset, size, out);
}

static bool read_by_proxy(struct process *process, uint64_t address, void *to, size_t size)
{
    uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE);
    for (size_t done = 0; done < size;) {
        SCOPED_BUFFER(part);
        uint64_t at = address + done, step = page_size - at % page_size;
        step = step < size - done ? step : size - done;
        const struct mapping *remote = address_space_find(&process->remote, at);
        int error = remote ? read_remote_page(process, remote, at, step, &part)
                           : guarded_read_at(guard_briefly(process->pid), process->memory, NULL, at,
                                             step, &part);
        process_count_failure(process, error);
        if (error || part.size != step)
            return false;
        memcpy((char *)to + done, part.data, step);
        done += step;
    }
    return true;
}

static void open_memory(struct process *process)
{
    int fd = process->is_at_risk
                 ? guarded_open_entry(guard_briefly(process->pid), process->directory, "mem")
                 : openat(process->directory, "mem", O_RDONLY | O_CLOEXEC);
    int error = fd >= 0 ? 0 : process->is_at_risk ? fd : -errno;
    process->memory = error ? -1 : fd;
    process->memory_is_denied = error == -EACCES || error == -EPERM;
    process_count_failure(process, error);
}

bool process_read(struct process *process, uint64_t address, void *to, size_t size)
{
    /* The descriptor stays with this program's memory, whatever the pid does later. */
    if (process->memory < 0 && !process->memory_is_denied)
        open_memory(process);
    if (address > INT64_MAX)
        return false;
    return process->is_at_risk ? read_by_proxy(process, address, to, size)
                               : pread(process->memory, to, size, (off_t)address) == (ssize_t)size;
}
