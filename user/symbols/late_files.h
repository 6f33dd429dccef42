/* One note for all the files that the workers had not finished in time. */
#pragma once

#include "base/buffer.h"
#include "model/notes.h"

/* A zeroed one is empty. */
struct late_files {
    struct buffer first; /* few paths */
    size_t count;
};

void late_files_add(struct late_files *files, struct span path);
/* `fault` follows "some frames in A and B", and ends before the last remedy. Leaves it empty. */
void late_files_note(struct late_files *files, const char *fault, struct notes *notes);
