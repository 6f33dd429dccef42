#include "capture/followed_cgroups.h"

void followed_cgroups_init(struct followed_cgroups *cgroups, const struct scope *scope,
                           struct programs *programs)
{
    *cgroups = (struct followed_cgroups){.scope = scope, .programs = programs};
    followed_cgroups_check(cgroups);
}

bool followed_cgroups_check(struct followed_cgroups *cgroups)
{
    bool has_new = false;
    for (size_t i = 0; i < cgroups->scope->cgroups.count; i++) {
        uint64_t id = cgroup_present_id(&cgroups->scope->cgroups.items[i]);
        if (id == cgroups->ids[i])
            continue;
        programs_select_cgroup(cgroups->programs, i, cgroups->ids[i] = id);
        has_new |= id != 0;
    }
    return has_new;
}

void followed_cgroups_note(const struct followed_cgroups *cgroups, struct notes *notes)
{
    for (size_t i = 0; i < cgroups->scope->cgroups.count; i++)
        if (!cgroup_present_id(&cgroups->scope->cgroups.items[i]))
            note(notes, NOTE_CGROUP_GONE,
                 "the cgroup %s was removed; dotprof profiles it again if it comes back",
                 buffer_text(&cgroups->scope->cgroups.items[i].directory));
}
