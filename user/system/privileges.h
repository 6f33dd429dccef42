/* Giving up privileges, with no way back. Threads inherit the result, so it is done before any
 * start. */
#pragma once

#include <linux/capability.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stdint.h>

/* A member of a set of capabilities. */
#define CAPABILITY(name) (UINT64_C(1) << CAP_##name)

uint64_t privileges_held(void);
/* Keeps those of the capabilities that are held, and sets no-new-privs. False with errno. */
bool privileges_keep(uint64_t capabilities);

/* An allow-list. Other calls fail with ENOSYS, on which libraries fall back to older ones. */
struct call_filter {
    scmp_filter_ctx rules;
    int error;
};

struct call_filter call_filter_begin(void);
/* Names are separated by blanks. Those that this architecture lacks are skipped. */
void call_filter_allow(struct call_filter *filter, const char *names);
/* Only when that argument, counted from 0, has the value in the bits of the mask. */
void call_filter_allow_if(struct call_filter *filter, const char *name, unsigned argument,
                          uint32_t mask, uint32_t value);
/* Also frees the filter. False with errno. */
bool call_filter_apply(struct call_filter *filter);
