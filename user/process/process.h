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
    bool root_is_denied, memory_is_denied;
    char comm[16];
    char application[PROCESS_NAME_SIZE]; /* for `dotnet App.dll` */
    char container_id[CONTAINER_ID_SIZE];
    struct labels labels;      /* its container's names */
    struct address_space code; /* its executable mappings */
};

void process_init(struct process *process, int pid);
void process_free(struct process *process);

/* Takes hold of the process's directory and root. False if it is gone. */
bool process_open(struct process *process);
/* Moves to another thread if the present one has exited. False if none is left. */
bool process_keep_thread(struct process *process);
/* Moves to the live thread of this name, if there is one. */
void process_prefer_thread(struct process *process, const char *name);
/* For a process that has gone: its parent's root and container were almost surely its own. */
void process_take_surroundings(struct process *process, const struct process *parent);
const char *process_name(const struct process *process);

/* The first file that it has mapped code from; or empty. */
struct span process_program_path(const struct process *process);

/* Reads all of a range of its memory, or fails. */
bool process_read(struct process *process, uint64_t address, void *to, size_t size);
/* A regular file in the process's root: a descriptor, or a negative errno. */
int process_open_file(const struct process *process, const char *path);

/* A note that starts with the process's name and id. */
#define note_about(notes, code, process, format, ...)                                              \
    note_for(notes, code, (process)->pid, "%s (pid %d): " format, process_name(process),           \
             (process)->pid, ##__VA_ARGS__)
