/* The kernel's description of its types, as libbpf needs it. */
#pragma once

#include <stdbool.h>

struct btf;

/*
 * Ubuntu 22.04 has libbpf 0.5, which refuses the BTF of the newer kernels that it is often run on,
 * and takes no other path for an iterator. With it, this process gets a mount namespace, with a
 * copy in the usual place. Call it before any thread starts. Says why on failure.
 */
bool kernel_btf_suit_libbpf(void);
/* The same with any libbpf. */
bool kernel_btf_mount_older(void);
/*
 * Writes the structures that the programs' own BTF names. libbpf goes through all types for each of
 * them, which with the whole takes as long as the rest of its work. Returns 0 or a negative errno.
 */
int kernel_btf_write_excerpt(int fd, const struct btf *own);
