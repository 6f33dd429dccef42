/* Spells a MethodTable of a running NativeAOT program, which builds them in memory as it starts. */
#pragma once

#include "runtimes/native_aot/aot_image.h"
#include "runtimes/remote_memory.h"

/* In reflection's style. False if the type has no name. */
bool aot_spell_method_table(const struct aot_image *image, const struct remote_memory *memory,
                            uint64_t bias, uint64_t table, struct buffer *out);
