/* The runtime keeps no names for its stubs, but each kind has its own few instructions. */
#pragma once

#include "runtimes/coreclr/clr_code.h"

/* The kind of the stub that holds an address, or NULL. */
const char *stub_kind_at(const struct clr *clr, uint64_t address);
/* What a block of stubs in a JIT heap holds, by the runtime's number for it; or NULL. */
const char *stub_kind_of_block(unsigned block);
