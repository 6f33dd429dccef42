#include "kernel/skeleton.h"

struct dotprof_bpf *skeleton_open(void)
{
    /* libbpf does all this by itself from 1.0. Ubuntu 22.04 has 0.5. */
    libbpf_set_strict_mode(LIBBPF_STRICT_CLEAN_PTRS | LIBBPF_STRICT_DIRECT_ERRS);
    struct dotprof_bpf *bpf = dotprof_bpf__open();
    if (bpf) {
        bpf_program__set_type(bpf->progs.on_runtime_event, BPF_PROG_TYPE_KPROBE);
        bpf_program__set_type(bpf->progs.on_resume_probe, BPF_PROG_TYPE_KPROBE);
        bpf_program__set_type(bpf->progs.on_resume, BPF_PROG_TYPE_RAW_TRACEPOINT);
    }
    return bpf;
}
