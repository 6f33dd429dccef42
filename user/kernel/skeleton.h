/* The BPF programs, maps and globals, as bpftool generates them. Only this folder includes it. */
#pragma once

#include "bpf/abi/known_code.h"
#include "bpf/abi/probes.h"
#include "bpf/abi/threads.h"
#include "bpf/abi/unwind_tables.h"
#include "kernel/programs.h"

#include <bpf/bpf.h>
#include <dotprof.skel.h>

/* NULL, with errno, on failure. */
struct dotprof_bpf *skeleton_open(void);
