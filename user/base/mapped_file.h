/* Files mapped for reading. If one shrinks, its lost pages read as zeros instead of raising SIGBUS.
 */
#pragma once

#include "base/span.h"

/* 0, or a negative errno. */
int mapped_file_open(int fd, struct span *bytes);
void mapped_file_close(struct span *bytes);
