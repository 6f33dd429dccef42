/* Text from other processes, made safe to store and show; and quantities for people. */
#pragma once

#include "base/buffer.h"

/*
 * Adds valid UTF-8 with nothing that controls a terminal, reorders a line or hides in it: each
 * offending byte becomes U+FFFD.
 */
void text_add_printable(struct buffer *out, struct span text);
/* Converts UTF-16LE up to its first NUL. */
void text_add_utf16(struct buffer *out, struct span units);
/* Such as "512 B" or "1.5 GiB". */
void text_add_bytes(struct buffer *out, int64_t bytes);
/* Such as "20 ms" or "9.50 s". */
void text_add_duration(struct buffer *out, int64_t nanoseconds);

/* The prefixes are separated by blanks. */
bool text_starts_with_any(struct span text, const char *prefixes);
