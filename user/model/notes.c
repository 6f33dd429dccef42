#include "model/notes.h"

#include "base/buffer.h"

enum {
    MAX_NOTES = 1000, /* beyond which only those about no one process are kept */
    MAX_NOTES_OF_A_SOURCE = 100,
};

static const char *const codes[] = {
#define X(id, code) [id] = (code),
    NOTE_CODES(X)
#undef X
};

void note_for(struct notes *notes, enum note_code code, int pid, const char *format, ...)
{
    SCOPED_BUFFER(text);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    buffer_printf(&text, " [%s]", codes[code]);
    if (intern_find(&notes->lines, buffer_span(&text)))
        return;
    uint64_t source = pid ? (uint64_t)pid | UINT64_C(1) << 63 : code;
    uint64_t count = id_map_get(&notes->counts, source);
    if (text.failed || count >= MAX_NOTES_OF_A_SOURCE ||
        (pid && intern_count(&notes->lines) >= MAX_NOTES) ||
        !id_map_put(&notes->counts, source, count + 1) ||
        !intern_add(&notes->lines, buffer_span(&text)))
        notes->dropped++;
}

void notes_move(struct notes *to, struct notes *from)
{
    for (uint32_t id = 1; id <= intern_count(&from->lines); id++) {
        struct span line = intern_get(&from->lines, id);
        size_t bracket = span_find_last(line, '[');
        for (enum note_code code = 0; code < COUNT_OF(codes); code++)
            if (span_is(span_without_suffix(span_after(line, bracket + 1), "]"), codes[code]))
                note(to, code, "%.*s", SPAN_ARGS(span_head(line, bracket - 1)));
    }
    to->dropped += from->dropped;
    notes_free(from);
}

void notes_count_dropped(struct notes *notes)
{
    if (notes->dropped)
        note(notes, NOTE_NOTES_DROPPED,
             "%zu more notes were left out; narrow the scope to see them", notes->dropped);
}

void notes_free(struct notes *notes)
{
    intern_free(&notes->lines);
    id_map_free(&notes->counts);
    *notes = (struct notes){0};
}
