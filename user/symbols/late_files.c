#include "symbols/late_files.h"

enum {
    MOST_NAMED = 3,
};

void late_files_add(struct late_files *files, struct span path)
{
    if (files->count++ < MOST_NAMED)
        buffer_printf(&files->first, "%s%.*s", files->first.size ? ", " : "", SPAN_ARGS(path));
}

void late_files_note(struct late_files *files, const char *fault, struct notes *notes)
{
    if (files->count > MOST_NAMED)
        buffer_printf(&files->first, " and %zu more", files->count - MOST_NAMED);
    if (files->count)
        note(notes, NOTE_NAMES_LATE, "some frames in %s %sallow more time with --symbol-wait",
             buffer_text(&files->first), fault);
    buffer_free(&files->first);
    files->count = 0;
}
