#include "probes/traced_events.h"

#include "profile/unwatched.h"

void watched_add(struct watched *watched, enum event_kind event, const struct probes *probes)
{
    VECTOR_FOR_EACH (site, &probes->sites) {
        bool is_pause = site->kind == PROBE_GC_SUSPEND || site->kind == PROBE_GC_RESTART;
        watched->has_pauses |= is_pause;
        watched->events |= (unsigned)!is_pause << event;
    }
}

static void add_subject(struct buffer *list, const char *subject)
{
    buffer_printf(list, "%s%s", list->size ? ", " : "", subject);
}

void watched_note(struct watched *watched, unsigned chosen, struct notes *notes)
{
    static const char *const subjects[EVENT_COUNT] = {[EVENT_GC] = SUBJECT_GCS,
                                                      [EVENT_ALLOC] = SUBJECT_ALLOCATIONS,
                                                      [EVENT_LOH] = SUBJECT_LARGE_OBJECTS,
                                                      [EVENT_EXCEPTIONS] = SUBJECT_EXCEPTIONS,
                                                      [EVENT_CONTENTION] = SUBJECT_LOCK_WAITS};
    SCOPED_BUFFER(list);
    for (int event = 0; event < EVENT_COUNT; event++) {
        if (subjects[event] && (chosen & ~watched->events) >> event & 1)
            add_subject(&list, subjects[event]);
        if (event == EVENT_GC && chosen >> event & 1 && !watched->has_pauses)
            add_subject(&list, SUBJECT_PAUSES);
    }
    if (list.size)
        note(notes, NOTE_NOT_TRACED, UNWATCHED_COMMENT "%s: %s", buffer_text(&list),
             watched->has_runtime ? "`dotprof doctor` says why"
                                  : "no .NET runtime was found in scope");
    *watched = (struct watched){0};
}
