#include "kernel/skeleton.h"

#include "kernel/kernel_btf.h"
#include "system/file.h"

#include <errno.h>
#include <sys/mman.h>

/* The excerpt stays, for a second copy of the programs. */
static struct dotprof_bpf *open_with_excerpt(void)
{
    static int excerpt = -1;
    bool is_first = excerpt < 0;
    if (is_first && (excerpt = memfd_create("dotprof-btf", MFD_CLOEXEC)) < 0)
        return NULL;
    struct fd_path path = fd_path(excerpt);
    struct bpf_object_open_opts options = {.sz = sizeof(options), .btf_custom_path = path.text};
    struct dotprof_bpf *bpf = dotprof_bpf__open_opts(&options);
    int error = !bpf       ? -errno
                : is_first ? kernel_btf_write_excerpt(excerpt, bpf_object__btf(bpf->obj))
                           : 0;
    if (!error)
        return bpf;
    dotprof_bpf__destroy(bpf);
    if (is_first)
        close_fd(&excerpt);
    errno = -error;
    return NULL;
}

struct dotprof_bpf *skeleton_open(void)
{
    /* libbpf does all this by itself from 1.0. Ubuntu 22.04 has 0.5. */
    libbpf_set_strict_mode(LIBBPF_STRICT_CLEAN_PTRS | LIBBPF_STRICT_DIRECT_ERRS);
    struct dotprof_bpf *bpf = open_with_excerpt();
    if (bpf) {
        bpf_program__set_type(bpf->progs.on_runtime_event, BPF_PROG_TYPE_KPROBE);
        bpf_program__set_type(bpf->progs.on_resume_probe, BPF_PROG_TYPE_KPROBE);
        bpf_program__set_type(bpf->progs.on_resume, BPF_PROG_TYPE_RAW_TRACEPOINT);
    }
    return bpf;
}
