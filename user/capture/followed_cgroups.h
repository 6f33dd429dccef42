/* Keeps BPF on the cgroups at the scope's paths, which a service manager removes and makes again.
 */
#pragma once

#include "capture/scope.h"
#include "kernel/programs.h"
#include "model/notes.h"

struct followed_cgroups {
    const struct scope *scope;
    struct programs *programs;
    uint64_t ids[MAX_SCOPE_CGROUPS]; /* 0 while there is none */
};

void followed_cgroups_init(struct followed_cgroups *cgroups, const struct scope *scope,
                           struct programs *programs);
/* Returns whether a path has a new cgroup. */
bool followed_cgroups_check(struct followed_cgroups *cgroups);
/* Notes the paths that have none. */
void followed_cgroups_note(const struct followed_cgroups *cgroups, struct notes *notes);
