#include "process/resident_pages.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    PRESENT_BIT = 63,
};

int resident_pages_open(const struct process *process)
{
    return process->is_at_risk ? -1 : openat(process->directory, "pagemap", O_RDONLY | O_CLOEXEC);
}

uint64_t page_size(void)
{
    return (uint64_t)sysconf(_SC_PAGESIZE);
}

size_t resident_pages_read(int pagemap, uint64_t address, size_t count, bool *is_resident)
{
    uint64_t entries[PAGES_AT_ONCE];
    ssize_t size = pread(pagemap, entries, count * sizeof(*entries),
                         (off_t)(address / page_size() * sizeof(*entries)));
    size_t resident = 0, known = size > 0 ? (size_t)size / sizeof(*entries) : 0;
    for (size_t i = 0; i < count; i++) {
        is_resident[i] = i < known && entries[i] >> PRESENT_BIT;
        resident += is_resident[i];
    }
    return resident;
}
