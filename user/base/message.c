#include "base/message.h"

#include "base/text.h"

#include <stdio.h>

enum {
    MAX_NOTES = 1000, /* beyond which only those about no one process are kept */
    MAX_NOTES_OF_A_SOURCE = 100,
};

void say(const char *format, ...)
{
    SCOPED_BUFFER(text);
    SCOPED_BUFFER(line);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    text_add_printable(&line, buffer_span(&text));
    fprintf(stderr, "dotprof: %s\n",
            text.failed || line.failed ? "out of memory" : buffer_text(&line));
}

void note_for(struct notes *notes, int pid, const char *format, ...)
{
    SCOPED_BUFFER(text);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    if (intern_find(&notes->lines, buffer_span(&text)))
        return;
    uint64_t source = pid ? (uint64_t)pid | UINT64_C(1) << 63 : (uintptr_t)format;
    uint64_t count = id_map_get(&notes->counts, source);
    if (text.failed || count >= MAX_NOTES_OF_A_SOURCE ||
        (pid && intern_count(&notes->lines) >= MAX_NOTES) ||
        !id_map_put(&notes->counts, source, count + 1) ||
        !intern_add(&notes->lines, buffer_span(&text)))
        notes->dropped++;
}

void notes_free(struct notes *notes)
{
    intern_free(&notes->lines);
    id_map_free(&notes->counts);
    *notes = (struct notes){0};
}
