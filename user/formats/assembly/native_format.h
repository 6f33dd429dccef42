/* The compact integers, arrays and hash tables of ReadyToRun's sections. */
#pragma once

#include "base/cursor.h"

uint32_t cursor_varint(struct cursor *cursor);

uint32_t sparse_array_count(struct span section);
/* A cursor over the section, at the element; failed if there is none. */
struct cursor sparse_array_at(struct span section, uint32_t index);

/* A cursor over the section, for hash_table_next. *end is where the entries end. */
struct cursor hash_table_entries(struct span section, size_t *end);
/* A cursor at the next entry's data. */
struct cursor hash_table_next(struct cursor *entries);
