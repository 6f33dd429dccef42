#include "process/resident_pages.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    EXCLUSIVE_BIT = 56,
    FILE_BIT = 61,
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

/* Returns how many it got. */
static size_t read_entries(int pagemap, uint64_t address, size_t count, uint64_t *entries)
{
    ssize_t size = pread(pagemap, entries, count * sizeof(*entries),
                         (off_t)(address / page_size() * sizeof(*entries)));
    return size > 0 ? (size_t)size / sizeof(*entries) : 0;
}

bool resident_pages_read_own(int pagemap, uint64_t address, size_t count, bool *is_own)
{
    uint64_t entries[PAGES_AT_ONCE];
    if (read_entries(pagemap, address, count, entries) != count)
        return false;
    for (size_t i = 0; i < count; i++)
        is_own[i] =
            entries[i] >> PRESENT_BIT & (entries[i] >> EXCLUSIVE_BIT | entries[i] >> FILE_BIT);
    return true;
}

size_t resident_pages_read(int pagemap, uint64_t address, size_t count, bool *is_resident)
{
    uint64_t entries[PAGES_AT_ONCE];
    size_t resident = 0, known = read_entries(pagemap, address, count, entries);
    for (size_t i = 0; i < count; i++) {
        is_resident[i] = i < known && entries[i] >> PRESENT_BIT;
        resident += is_resident[i];
    }
    return resident;
}
