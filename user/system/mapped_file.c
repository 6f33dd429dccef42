#include "system/mapped_file.h"

#include "system/file.h"

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_MAPPED_SIZE (INT64_C(16) << 30)

static void replace_lost_page(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved_errno = errno;
    size_t page_size = getauxval(AT_PAGESZ);
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;
    if (info->si_code != BUS_ADRERR ||
        mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) == MAP_FAILED)
        signal(number, SIG_DFL);
    errno = saved_errno;
}

bool mapped_file_is_too_large(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 &&
           (status.st_size > MAX_MAPPED_SIZE || file_is_hollow(fd, &status));
}

int mapped_file_open(int fd, struct span *bytes)
{
    struct sigaction action = {.sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, NULL);
    struct stat status;
    if (fstat(fd, &status) != 0)
        return -errno;
    if (mapped_file_is_too_large(fd))
        return -EFBIG;
    /* Writable, though never written back: libelf updates section headers as it inflates. */
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_NORESERVE, fd, 0);
    if (data == MAP_FAILED)
        return -errno;
    *bytes = (struct span){data, (size_t)status.st_size};
    return 0;
}

void mapped_file_close(struct span *bytes)
{
    if (bytes->size)
        munmap((char *)bytes->data, bytes->size);
    *bytes = (struct span){0};
}

const char *mapped_file_problem(int error)
{
    return error == -EINVAL  ? "it is empty, or not a regular file"
           : error == -E2BIG ? "it is on a remote file system, from which dotprof copies up to 512 "
                               "MiB a file and 1 GiB in all; put it on a local disk"
           : error == -EFBIG ? "it is larger than 16 GiB, or mostly holes"
                             : strerror(-error);
}
