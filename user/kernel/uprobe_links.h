/*
 * The kernel's two ways to attach uprobes. Each call can wait for the kernel, and any thread may
 * make it.
 *
 * A link for a process has all the probes in one file, and is removed in a few milliseconds. It
 * needs Linux 6.10 or a backport, and the process's first thread. A link for a thread is one perf
 * event. Its removal takes tens of milliseconds, under a lock that every such attach needs.
 */
#pragma once

#include "base/vector.h"
#include "kernel/programs.h"

struct uprobe_link {
    int fd;                      /* of one for a process */
    struct bpf_link *for_thread; /* or NULL */
};

struct uprobe_links {
    VECTOR(struct uprobe_link) all;
};

/* Probes in one file. */
struct uprobe_request {
    int file;
    size_t count;
    const uint64_t *offsets, *cookies;
    int thread_id;
    bool is_for_process;
};

/* Whether the kernel has links for processes. */
bool uprobe_links_can_be_for_processes(void);
/* Whether those go on firing after the first thread's exit, for long enough to be replaced. */
bool uprobe_links_outlast_first_thread(void);
/* The program that is loaded must be made for them first. */
void uprobe_links_adapt(struct dotprof_bpf *bpf);

/* Adds to the links, also on failure. 0, or a negative errno. */
int uprobe_links_open(struct uprobe_links *links, struct programs *programs,
                      struct uprobe_request request);
void uprobe_link_close(struct uprobe_link link);
