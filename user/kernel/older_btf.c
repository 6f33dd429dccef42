#include "kernel/older_btf.h"

#include "base/message.h"
#include "formats/elf/btf.h"
#include "system/file.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#define DIRECTORY "/sys/kernel/btf"
#define PATH DIRECTORY "/vmlinux"

enum {
    MAX_BTF_SIZE = 64 << 20,
};

bool older_btf_is_needed(void)
{
#if defined(LIBBPF_MAJOR_VERSION) && LIBBPF_MAJOR_VERSION >= 1
    return false;
#else
    return true;
#endif
}

bool older_btf_mount(void)
{
    SCOPED_BUFFER(btf);
    SCOPED_BUFFER(copy);
    int error = file_read_all(AT_FDCWD, PATH, MAX_BTF_SIZE, &btf);
    if (!error && !btf_add_with_older_kinds(&copy, buffer_span(&btf)))
        error = -ENOTSUP;
    if (!error && span_equals(buffer_span(&btf), buffer_span(&copy)))
        return true;
    if (!error &&
        (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) ||
         mount("dotprof", DIRECTORY, "tmpfs", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=755")))
        error = -errno;
    if (!error)
        error = file_replace(PATH, buffer_span(&copy), NULL);
    return !error ||
           fail("this build's libbpf is too old for this kernel's BTF, and a copy cannot be "
                "made for it: %s; allow unshare and mount, or use the archive of `make "
                "dist` from a machine with libbpf 1.0",
                strerror(-error));
}
