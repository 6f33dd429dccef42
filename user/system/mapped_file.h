/* Files mapped for reading. If one shrinks, its lost pages read as zeros instead of raising SIGBUS.
 */
#pragma once

#include "base/span.h"

bool mapped_file_is_too_large(int fd);
/* 0, or a negative errno: -EFBIG if it is too large. */
int mapped_file_open(int fd, struct span *bytes);
void mapped_file_close(struct span *bytes);
/* What an error of opening or mapping means. */
const char *mapped_file_problem(int error);
