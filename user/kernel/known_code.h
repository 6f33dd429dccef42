/* Tells BPF which code has been named; see bpf/abi/known_code.h. */
#pragma once

#include "bpf/abi/records.h"
#include "kernel/programs.h"

/* Of the program that a sample is of. A later call may push some of it out again. */
void known_code_set(struct programs *programs, const struct sample_key *key, uint64_t start,
                    uint64_t end, bool is_known);
