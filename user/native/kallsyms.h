/* The kernel's functions, from the text of /proc/kallsyms. */
#pragma once

#include "base/symbol_table.h"

/* Leaves the table empty if the kernel hides its addresses. False when out of memory. */
bool kallsyms_read(struct span text, struct symbol_table *table);
/* 0 if there is no such symbol. */
uint64_t kallsyms_find(struct span text, const char *name);
