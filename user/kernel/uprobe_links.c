#include "kernel/uprobe_links.h"

#include "base/cursor.h"
#include "kernel/empty_program.h"
#include "kernel/skeleton.h"
#include "system/file.h"

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

/* BPF_TRACE_UPROBE_MULTI, and its part of union bpf_attr: libbpf has them only from 1.3. */
enum {
    UPROBE_MULTI = 48,
};

struct multi_attributes {
    uint32_t program, target, attach_type, flags;
    uint64_t path, offsets, counter_offsets, cookies;
    uint32_t count, multi_flags, pid, unused;
};

static int open_multi(int program, const char *path, struct uprobe_request request)
{
    struct multi_attributes attributes = {.program = (uint32_t)program,
                                          .attach_type = UPROBE_MULTI,
                                          .path = (uintptr_t)path,
                                          .offsets = (uintptr_t)request.offsets,
                                          .cookies = (uintptr_t)request.cookies,
                                          .count = (uint32_t)request.count,
                                          .pid = (uint32_t)request.thread_id};
    int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes));
    return fd < 0 ? -errno : fd;
}

/*
 * A kernel that has them refuses a directory as a bad file. The first versions fired in one thread
 * only, and the fix also made a negative pid the first fault to be reported.
 */
bool uprobe_links_can_be_for_processes(void)
{
    SCOPED_FD program = empty_program_load(BPF_PROG_TYPE_KPROBE, UPROBE_MULTI);
    struct uprobe_request request = {.count = 1, .offsets = &(uint64_t){0}};
    if (open_multi(program, "/", request) != -EBADF || program < 0)
        return false;
    request.thread_id = -1;
    return open_multi(program, "/", request) == -EINVAL;
}

bool uprobe_links_outlast_first_thread(void)
{
    struct utsname system = {0};
    uname(&system);
    struct cursor release = cursor_over(span_from(system.release));
    uint64_t major = cursor_decimal(&release);
    cursor_accept(&release, ".");
    return major > 6 || (major == 6 && cursor_decimal(&release) >= 12);
}

void uprobe_links_adapt(struct dotprof_bpf *bpf)
{
    bpf_program__set_expected_attach_type(bpf->progs.on_runtime_event,
                                          (enum bpf_attach_type)UPROBE_MULTI);
}

/* A second copy of the program, on the same maps. NULL, with errno, on failure. */
static struct dotprof_bpf *load_for_threads(const struct dotprof_bpf *first)
{
    struct dotprof_bpf *bpf = skeleton_open();
    if (!bpf)
        return NULL;
    int error = 0;
    for (int i = 0; i < bpf->skeleton->map_cnt && !error; i++)
        error = bpf_map__reuse_fd(*bpf->skeleton->maps[i].map,
                                  bpf_map__fd(*first->skeleton->maps[i].map));
    for (int i = 0; i < bpf->skeleton->prog_cnt; i++) {
        struct bpf_program *program = *bpf->skeleton->progs[i].prog;
        bpf_program__set_autoload(program, program == bpf->progs.on_runtime_event);
    }
    if (!error && !(error = bpf_object__load(bpf->obj)))
        return bpf;
    dotprof_bpf__destroy(bpf);
    errno = -error;
    return NULL;
}

/* A program serves one kind of link. Few captures need both, so the second is loaded on demand. */
static struct bpf_program *program_for_threads(struct programs *programs)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!programs->links_processes)
        return programs->bpf->progs.on_runtime_event;
    pthread_mutex_lock(&lock);
    if (!programs->for_threads)
        programs->for_threads = load_for_threads(programs->bpf);
    const struct dotprof_bpf *bpf = programs->for_threads;
    pthread_mutex_unlock(&lock);
    return bpf ? bpf->progs.on_runtime_event : NULL;
}

static int open_for_thread(struct uprobe_links *links, struct programs *programs,
                           struct uprobe_request request)
{
    struct bpf_program *program = program_for_threads(programs);
    for (size_t i = 0; program && i < request.count; i++) {
        struct bpf_uprobe_opts options = {.sz = sizeof(options), .bpf_cookie = request.cookies[i]};
        struct bpf_link *link = bpf_program__attach_uprobe_opts(
            program, request.thread_id, fd_path(request.file).text, request.offsets[i], &options);
        if (!link)
            return -errno;
        links->all.items[links->all.count++] = (struct uprobe_link){-1, link};
    }
    return program ? 0 : -errno;
}

int uprobe_links_open(struct uprobe_links *links, struct programs *programs,
                      struct uprobe_request request)
{
    if (!VECTOR_RESERVE(&links->all, request.count))
        return -ENOMEM;
    if (!request.is_for_process)
        return open_for_thread(links, programs, request);
    int fd = open_multi(bpf_program__fd(programs->bpf->progs.on_runtime_event),
                        fd_path(request.file).text, request);
    if (fd >= 0)
        links->all.items[links->all.count++] = (struct uprobe_link){fd, NULL};
    return fd < 0 ? fd : 0;
}

void uprobe_link_close(struct uprobe_link link)
{
    bpf_link__destroy(link.for_thread);
    close_fd(&link.fd);
}
