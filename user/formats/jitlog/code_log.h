/* Which generated code lay at an address at a given time, as a perf map or a jitdump tells it. */
#pragma once

#include "base/buffer.h"
#include "base/id_map.h"
#include "base/vector.h"

struct code_record {
    uint64_t start, time;
    uint32_t size;
    uint32_t name_offset; /* 0 for code that was moved away */
};

struct code_link {
    uint32_t record, older;
};

/* A zeroed one is empty. */
struct code_log {
    VECTOR(struct code_record) records;
    VECTOR(struct code_link) links;
    struct id_map newest_link; /* by block of addresses; counted from 1 */
    struct buffer names;
    uint64_t replacements; /* how often code may have replaced code with another name */
};

void code_log_free(struct code_log *log);
/* Records come in order of time. False when the log is full or the size is absurd. */
bool code_log_add(struct code_log *log, uint64_t start, uint64_t size, uint64_t time,
                  struct span name);
/* The name, valid until the next addition; or NULL. */
const char *code_log_find(const struct code_log *log, uint64_t address, uint64_t time);
/* Searches so little that it can be done for every record. */
const char *code_log_find_recent(const struct code_log *log, uint64_t address, uint64_t time);
