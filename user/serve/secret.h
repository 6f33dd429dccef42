/* A token or password in a file. It is read at each use, so that it can be rotated. */
#pragma once

#include "base/buffer.h"

/* Adds the file's one line, and returns NULL; or returns what is wrong. */
const char *secret_read(const char *path, struct buffer *out);
/* Says what is wrong. Takes a NULL path. */
bool secret_check(const char *option, const char *path);
/* Whether an Authorization header has it as a bearer token, or as the password of any user. */
bool secret_authorizes(struct span secret, const char *header);
