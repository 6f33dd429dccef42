/* One program that a process runs: from fork or exec to the next exec or exit. */
#pragma once

#include "base/buffer.h"
#include "process/address_space.h"
#include "process/container.h"

enum {
    PROCESS_NAME_SIZE = 128,
};

struct process {
    int pid;
    int inner_pid; /* as it sees itself */
    uint32_t uid;
    int thread_id;       /* through which it is reached: the first thread, unless that exits */
    int directory;       /* that thread's in /proc, which cannot come to mean another's; or -1 */
    int first_directory; /* /proc/PID, if `directory` is another thread's; or -1 */
    int root;            /* or -1 */
    int memory;          /* or -1 */
    uint64_t root_id;    /* tells roots apart */
    bool root_is_denied, memory_is_denied;
    bool is_at_risk; /* it has mapped a remote file, and may hang with its mappings locked */
    /* Failures that may pass. What met one must not be remembered, and is tried again. */
    uint64_t setbacks;
    int setback; /* the last one's negative errno, until it is noted */
    char comm[16];
    char application[PROCESS_NAME_SIZE]; /* for `dotnet App.dll` */
    char container_id[CONTAINER_ID_SIZE];
    struct labels labels;        /* its container's names */
    struct address_space code;   /* its executable mappings */
    struct address_space remote; /* all that are of remote files, as last read; without paths */
};

void process_init(struct process *process, int pid);
void process_free(struct process *process);

/* Takes hold of the process's directory and root, or of what it lacks of them. False if it is gone.
 */
bool process_open(struct process *process);
/* Whether its first thread is not exiting. */
bool process_has_first_thread(const struct process *process);
/* Moves to another thread if the present one has exited. False if none is left. */
bool process_keep_thread(struct process *process);
/* Moves to the live thread of this name, if there is one. */
void process_prefer_thread(struct process *process, const char *name);
/* For a process that has gone: its parent's root and container were almost surely its own. */
void process_take_surroundings(struct process *process, const struct process *parent);
const char *process_name(const struct process *process);

/* The first file that it has mapped code from; or empty. */
struct span process_program_path(const struct process *process);

/* Counts a negative errno as a setback, if it may pass. */
void process_count_failure(struct process *process, int error);

/* In memory.c. */
bool mapping_is_remote(const struct mapping *mapping, struct span path, int pid);
/* Its link in a process's directory. */
void mapping_add_link(const struct mapping *mapping, struct buffer *out);
/* Takes the text of its maps file. */
void process_find_remote_memory(struct process *process, struct span maps);
/* Reads all of a range of its memory, or fails. */
bool process_read(struct process *process, uint64_t address, void *to, size_t size);

/* A note that starts with the process's name and id. */
#define note_about(notes, code, process, format, ...)                                              \
    note_for(notes, code, (process)->pid, "%s (pid %d): " format, process_name(process),           \
             (process)->pid, ##__VA_ARGS__)
