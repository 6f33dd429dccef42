/* Follows the perf map and the jitdump that a process writes. */
#pragma once

#include "base/message.h"
#include "formats/jitlog/jitdump.h"
#include "model/notes.h"
#include "process/process.h"
#include "system/guarded_file.h"

struct jit_file {
    bool is_wanted;
    struct located_file opened; /* for reading, unless it is remote */
    struct buffer path;
    bool is_too_large, has_stalled; /* and not yet noted */
    struct code_log log;
};

/* For a runtime whose logs differ from the usual ones. Its jitdump has only bare names. */
struct jit_log_dialect {
    const char *own_log;    /* the name of an open file that takes the place of its perf map */
    const char *map_option; /* which makes it write a perf map */
};

struct jit_logs {
    struct jit_file map, dump;
    uint64_t map_offset, refused_lines;
    struct jitdump jitdump;
    const struct jit_log_dialect *dialect; /* NULL for the usual one */
    bool map_has_shrunk, map_is_cut, dump_is_cut, has_missed;
    const char *map_problem; /* why it was refused, until that is noted; or NULL */
    struct guard guard;
    int64_t next_search, search_interval;
};

static inline bool jit_file_is_open(const struct jit_file *file)
{
    return file->opened.fd >= 0;
}

static inline bool jit_logs_are_open(const struct jit_logs *logs)
{
    return jit_file_is_open(&logs->map) || jit_file_is_open(&logs->dump);
}

void jit_logs_init(struct jit_logs *logs, bool wants_map, bool wants_dump);
void jit_logs_close(struct jit_logs *logs);
/* Notes what could not be read since its last call. */
void jit_logs_note(struct jit_logs *logs, const struct process *process, struct notes *notes);

/* Looks for the files, ever more rarely while there are none. */
void jit_logs_search(struct jit_logs *logs, const struct process *process, struct notes *notes);
/* Reads what was added. True if code has taken the place of other code. */
bool jit_logs_follow(struct jit_logs *logs);
/* The name, valid until the next jit_logs_follow; or NULL. */
const char *jit_logs_find(struct jit_logs *logs, uint64_t address, uint64_t time);
