/* The lines of a source file that a profile names. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"

/* A zeroed one has no lines. */
struct source_file {
    struct buffer path, text;
    VECTOR(struct span) lines;
    bool failed; /* out of memory */
};

/*
 * Looks for ever shorter ends of the path under `directory`, unless that is NULL; then at the path
 * itself; and then under the current directory. A profile can name any path, so only files with the
 * ending of source code are read. False if there is none.
 */
bool source_file_open(struct source_file *file, struct span path, const char *directory);
/* Takes UTF-8, or UTF-16 with its mark, and any line ends. */
void source_file_split(struct source_file *file, struct span bytes);
void source_file_free(struct source_file *file);
/* Counted from 1: printable, with blanks for tabs. */
void source_file_add_line(const struct source_file *file, size_t number, struct buffer *out);
