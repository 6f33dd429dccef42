/* Finds the functions of NativeAOT's runtime that are worth a probe, also without symbols. */
#pragma once

#include "formats/machine_code/code_file.h"

/* First instructions; or 0. */
struct aot_functions {
    uint64_t suspend; /* GCToEEInterface::SuspendEE(reason) */
    uint64_t restart; /* GCToEEInterface::RestartEE */
};

struct aot_functions aot_functions_find(const struct code_file *file);
