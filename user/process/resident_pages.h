/*
 * Which pages of a process are in memory. Unlike smaps, pagemap holds the process's lock on its
 * mappings only for a moment at a time.
 */
#pragma once

#include "process/process.h"

enum {
    PAGES_AT_ONCE = 512,
};

/* A descriptor; or -1, also if the process may hang with that lock. */
int resident_pages_open(const struct process *process);
uint64_t page_size(void);
/* For up to PAGES_AT_ONCE pages from an address. Returns how many are resident. */
size_t resident_pages_read(int pagemap, uint64_t address, size_t count, bool *is_resident);
/* Likewise, but without the kernel's one page of zeros. False if the process has gone. */
bool resident_pages_read_own(int pagemap, uint64_t address, size_t count, bool *is_own);
