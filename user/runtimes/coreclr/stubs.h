/* The runtime keeps no names for its stubs, but each kind has its own few instructions. */
#pragma once

#include "base/id_map.h"
#include "runtimes/coreclr/clr_code.h"

/* The kind of the stub that holds an address, or NULL. */
const char *stub_kind_at(const struct clr *clr, uint64_t address);
/* What a block of stubs in a JIT heap holds, by the runtime's number for it; or NULL. */
const char *stub_kind_of_block(unsigned block);

/*
 * A cache of the kinds of stubs that are in no section. Those may be freed, so an entry holds only
 * while the bytes around its address stay the same.
 */
void loose_stubs_add(struct id_map *stubs, const struct clr *clr, uint64_t address,
                     const char *kind);
const char *loose_stubs_find(const struct id_map *stubs, const struct clr *clr, uint64_t address);
