/*
 * Where BPF runs in a thread that is back on the CPU. That is a tracepoint from Linux 6.16, and a
 * kprobe before. A kernel that has neither offers only the return from a system call.
 */
#pragma once

#include <stdbool.h>

struct dotprof_bpf;

/* A zeroed one is closed. */
struct resume_hook {
    const char *tracepoint; /* or NULL for the kprobe */
    int fd;                 /* or 0 */
};

/* Before the programs are loaded. */
void resume_hook_choose(struct resume_hook *hook, struct dotprof_bpf *bpf);
/* 0, or a negative errno. */
int resume_hook_attach(struct resume_hook *hook, const struct dotprof_bpf *bpf);
void resume_hook_close(struct resume_hook *hook);
