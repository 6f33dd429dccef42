/* Reads CoreCLR's async code: docs/internals/async.md says how. */
#pragma once

#include "symbols/async_namer.h"

struct async_reader;

extern const struct async_namer coreclr_async_namer;

/* It may be NULL. */
void async_reader_free(struct async_reader *reader);
