/* Finds an await in the IL of an async method. */
#pragma once

#include "formats/assembly/metadata.h"
#include "formats/assembly/pe.h"

/* The field in which a state machine keeps the number of its await. */
#define STATE_FIELD "<>1__state"

/* Where the method MoveNext stores that number, which is just after the await's statement. */
bool awaits_find(const struct pe *pe, const struct metadata *metadata, uint32_t method,
                 uint32_t state, uint32_t *il_offset);
/* In a runtime-async method: moves an offset on to the next await, if there is one. */
void awaits_find_next(const struct pe *pe, const struct metadata *metadata, uint32_t method,
                      uint32_t *il_offset);
