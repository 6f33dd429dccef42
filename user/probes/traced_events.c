#include "probes/traced_events.h"

void traced_events_add(struct traced_events *traced, enum event_kind event,
                       const struct probes *probes)
{
    VECTOR_FOR_EACH (site, &probes->sites) {
        bool is_pause = site->kind == PROBE_GC_SUSPEND || site->kind == PROBE_GC_RESTART;
        traced->has_pauses |= is_pause;
        traced->events |= (unsigned)!is_pause << event;
    }
}

static void add_subject(struct buffer *list, const char *subject)
{
    buffer_printf(list, "%s%s", list->size ? ", " : "", subject);
}

void traced_events_note(struct traced_events *traced, unsigned chosen, struct notes *notes)
{
    SCOPED_BUFFER(list);
    for (int event = 0; event < EVENT_COUNT; event++) {
        if (event_table[event].stored_subject && (chosen & ~traced->events) >> event & 1)
            add_subject(&list, event_table[event].stored_subject);
        if (event == EVENT_GC && chosen >> event & 1 && !traced->has_pauses)
            add_subject(&list, STORED_SUBJECT_OF_PAUSES);
    }
    if (list.size)
        note(notes, NOTE_NOT_TRACED, UNTRACED_NOTE "%s: %s", buffer_text(&list),
             traced->has_runtime ? "`dotprof doctor` says why"
                                 : "no .NET runtime was found in scope");
    *traced = (struct traced_events){0};
}
