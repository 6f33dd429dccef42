#include "serve/notes_log.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/message.h"

#include <ctype.h>

#define ROUND (3600 * SECOND)

enum {
    MAX_LINES_IN_ROUND = 200,
};

void notes_log_free(struct notes_log *log)
{
    intern_free(&log->kinds);
}

/* Notes that differ only in pids and counts are of one kind. */
static void add_note(struct notes_log *log, const char *text)
{
    SCOPED_BUFFER(kind);
    for (const char *letter = text; *letter; letter++)
        if (!isdigit((unsigned char)*letter))
            buffer_add_byte(&kind, *letter);
    log->count++;
    if (intern_count(&log->kinds) == MAX_LINES_IN_ROUND ||
        intern_find(&log->kinds, buffer_span(&kind)))
        return;
    say("%s", text);
    if (intern_add(&log->kinds, buffer_span(&kind)) == MAX_LINES_IN_ROUND)
        say("for up to an hour, further notes are only in the profiles' comments");
}

void notes_log_add(struct notes_log *log, const struct profile *slice, int64_t now)
{
    if (now - log->round_start > ROUND) {
        notes_log_free(log);
        *log = (struct notes_log){.round_start = now, .count = log->count};
    }
    VECTOR_FOR_EACH (comment, &slice->comments)
        add_note(log, profile_string(slice, *comment));
}
