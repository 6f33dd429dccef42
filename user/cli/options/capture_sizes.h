/* The default sizes of the kernel's buffers, which grow with the CPUs. */
#pragma once

#include "capture/options.h"

/* Sets those that are 0, once the events and the frequency are known. */
void capture_sizes_complete(struct capture_options *options, unsigned cpus);
