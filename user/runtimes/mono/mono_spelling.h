/* Spells the methods and classes of a running Mono 6 from its memory, as Mono itself would. */
#pragma once

#include "runtimes/remote_memory.h"

struct mono_method_facts {
    uint32_t token; /* 0 for a wrapper */
    uint64_t image; /* the MonoImage of its class */
    uint64_t name;  /* which lies in that image's metadata, unless token is 0 */
    bool is_dynamic;
};

/* These return false if a record fails its checks. */
bool mono_spell_method(const struct remote_memory *memory, uint64_t method,
                       struct mono_method_facts *facts, struct buffer *out);
bool mono_spell_vtable(const struct remote_memory *memory, uint64_t vtable, struct buffer *out);
