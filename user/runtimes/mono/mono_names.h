/* Names the code that Mono generated, and its types. */
#pragma once

#include "runtimes/mono/mono_code.h"
#include "symbols/frame_names.h"

/* A zeroed one is ready. */
struct mono_names {
    struct mono_runtime runtime;
    bool is_open;
    struct id_map images; /* by MonoImage */
};

void mono_names_free(struct mono_names *names);
/* The location of a name in Mono's spelling; 0 when out of memory. */
uint32_t mono_names_frame(struct frames *frames, struct span name, struct span file);
