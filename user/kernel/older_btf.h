/* Ubuntu 22.04 has libbpf 0.5, which refuses the BTF of the newer kernels that it is often run on.
 */
#pragma once

#include <stdbool.h>

bool older_btf_is_needed(void);
/*
 * libbpf 0.5 takes no other path for an iterator, so this process gets a mount namespace, with a
 * copy in the usual place. Call it before any thread starts. Says why on failure.
 */
bool older_btf_mount(void);
