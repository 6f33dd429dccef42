#include "kernel/kernel_btf.h"

#include "base/message.h"
#include "formats/elf/btf.h"
#include "system/file.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>

#define DIRECTORY "/sys/kernel/btf"
#define PATH DIRECTORY "/vmlinux"

enum {
    MAX_BTF_SIZE = 64 << 20,
};

#if defined(LIBBPF_MAJOR_VERSION) && LIBBPF_MAJOR_VERSION >= 1
#define LIBBPF_IS_OLD false
#else
#define LIBBPF_IS_OLD true
#endif

bool kernel_btf_suit_libbpf(void)
{
    return !LIBBPF_IS_OLD || kernel_btf_mount_older();
}

bool kernel_btf_mount_older(void)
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

static int write_excerpt(int fd, struct span whole, const struct btf *own)
{
    SCOPED_BUFFER(excerpt);
    struct intern names = {0};
    const struct btf_type *type;
    bool has_memory = true;
    for (__u32 id = 1; (type = btf__type_by_id(own, id)); id++)
        if (btf_is_struct(type))
            has_memory &=
                intern_add(&names, span_from(btf__name_by_offset(own, type->name_off))) > 0;
    bool is_cut = has_memory && btf_add_structures(&excerpt, whole, &names);
    intern_free(&names);
    return file_write_all(fd, is_cut ? buffer_span(&excerpt) : whole);
}

/* It can be mapped from Linux 6.16. Each read gives only a page. */
int kernel_btf_write_excerpt(int fd, const struct btf *own)
{
    SCOPED_BUFFER(copy);
    SCOPED_FD file = file_open_regular(PATH);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return file < 0 ? file : -errno;
    size_t size = (size_t)status.st_size;
    void *mapped = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (mapped == MAP_FAILED) {
        int error = file_read_all(AT_FDCWD, PATH, MAX_BTF_SIZE, &copy);
        return error ? error : write_excerpt(fd, buffer_span(&copy), own);
    }
    int error = write_excerpt(fd, (struct span){mapped, size}, own);
    munmap(mapped, size);
    return error;
}
