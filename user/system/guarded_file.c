#include "system/guarded_file.h"

#include "system/file.h"
#include "system/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAX_COPY_SIZE = 512 << 20,
    COPY_STEP = 4 << 20, /* for each answer */
};

bool error_is_passing(int error)
{
    return error == -ETIMEDOUT || error == -EINPROGRESS || error == -EAGAIN || error == -EMFILE ||
           error == -ENFILE || error == -ENOMEM || error == -ENOBUFS || error == -ETOOMANYREFS;
}

static int locate(int directory, const char *path, uint64_t flags, uint64_t resolve)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC | flags, .resolve = resolve};
    int fd = (int)syscall(SYS_openat2, directory, path, &how, sizeof(how));
    return fd < 0 ? -errno : fd;
}

static int open_entry(int directory, const char *name)
{
    int fd = openat(directory, name[0] ? name : fd_path(directory).text,
                    O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd < 0 ? -errno : fd;
}

/* The proxy's tasks. This one's numbers are the flags and the rules for resolving the path. */
static void locate_task(const struct proxy_question *question, struct proxy_answer *answer,
                        char *data)
{
    (void)data;
    int fd = question->text[0] ? locate(question->fds[0], question->text, question->numbers[0],
                                        question->numbers[1])
                               : dup(question->fds[0]);
    answer->fd = fd < 0 ? -1 : fd;
    answer->result = fd < 0 ? fd : fstat(fd, &answer->status) == 0 ? 0 : -errno;
}

static void open_task(const struct proxy_question *question, struct proxy_answer *answer,
                      char *data)
{
    (void)data;
    answer->result = open_entry(question->fds[0], question->text);
    answer->fd = answer->result < 0 ? -1 : (int)answer->result;
}

/* The numbers of these three are an offset and a size. */
static void read_open_task(const struct proxy_question *question, struct proxy_answer *answer,
                           char *data)
{
    ssize_t size = pread(question->fds[0], data, question->numbers[1], (off_t)question->numbers[0]);
    answer->result = size < 0 ? -errno : size;
    answer->size = size < 0 ? 0 : (size_t)size;
}

static void read_task(const struct proxy_question *question, struct proxy_answer *answer,
                      char *data)
{
    SCOPED_FD fd = open_entry(question->fds[0], question->text);
    ssize_t size = fd < 0 ? -1 : pread(fd, data, question->numbers[1], (off_t)question->numbers[0]);
    answer->result = fd < 0 ? fd : size < 0 ? -errno : size;
    answer->size = size < 0 ? 0 : (size_t)size;
}

static void copy_task(const struct proxy_question *question, struct proxy_answer *answer,
                      char *data)
{
    SCOPED_FD fd = open_entry(question->fds[0], question->text);
    answer->result = fd < 0 ? fd : 0;
    while (answer->result >= 0 && (uint64_t)answer->result < question->numbers[1]) {
        ssize_t size =
            pread(fd, data, PROXY_DATA_SIZE, (off_t)question->numbers[0] + answer->result);
        int error =
            size < 0 ? -errno : file_write_all(question->fds[1], (struct span){data, (size_t)size});
        answer->result = error ? error : answer->result + size;
        if (size == 0)
            break;
    }
}

struct call {
    proxy_task *task;
    int fd, other_fd;
    const char *text;
    uint64_t numbers[2];
};

static int64_t ask(struct guard guard, struct call call, struct proxy_answer *answer,
                   struct buffer *data)
{
    struct proxy_question question;
    question.task = call.task;
    memcpy(question.fds, (int[]){call.fd, call.other_fd}, sizeof(question.fds));
    memcpy(question.numbers, call.numbers, sizeof(question.numbers));
    *answer = (struct proxy_answer){.fd = -1};
    if (snprintf(question.text, sizeof(question.text), "%s", call.text) >= PATH_MAX)
        return -ENAMETOOLONG;
    return guard.patience.longest ? proxy_ask(guard.patience, &question, answer, data) : -ETIMEDOUT;
}

static int locate_by_proxy(struct guard guard, struct call call, struct located_file *file)
{
    struct proxy_answer answer;
    call.task = locate_task;
    call.other_fd = -1;
    int error = (int)ask(guard, call, &answer, NULL);
    if (error)
        close_fd(&answer.fd);
    *file = (struct located_file){answer.fd, !error && mounts_file_is_remote(guard.pid, answer.fd),
                                  answer.status};
    return error;
}

/* Takes a descriptor, or an error. */
static int describe(struct guard guard, int fd, struct located_file *file)
{
    *file = (struct located_file){.fd = fd < 0 ? -1 : fd};
    file->is_remote = fd >= 0 && mounts_file_is_remote(guard.pid, fd);
    int error = fd < 0 ? fd : guarded_stat(guard, file);
    if (error)
        close_fd(&file->fd);
    return error;
}

static int locate_within_mount(int pid, int directory, const char *path, uint64_t flags,
                               uint64_t resolve)
{
    return mounts_file_is_remote(pid, directory)
               ? -EXDEV
               : locate(directory, path, flags, resolve | RESOLVE_NO_XDEV);
}

/*
 * -EXDEV unless no remote file system is needed. A path may cross mounts in the part that the
 * kernel has cached, since that part asks none of them.
 */
static int locate_locally(int pid, int start, const char *path, uint64_t flags, uint64_t resolve)
{
    int fd = locate_within_mount(pid, start, path, flags, resolve);
    for (struct span head = span_from(path); fd == -EXDEV && span_contains(head, "/");) {
        SCOPED_BUFFER(prefix);
        head = span_head(head, span_find_last(head, '/'));
        buffer_add(&prefix, head);
        SCOPED_FD directory = locate(start, buffer_text(&prefix), 0, resolve | RESOLVE_CACHED);
        if (directory >= 0)
            return locate_within_mount(pid, directory, path + head.size + 1, flags,
                                       RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS);
    }
    return fd;
}

int guarded_locate(struct guard guard, int root, const char *path, int flags,
                   struct located_file *file)
{
    bool is_own = root == AT_FDCWD;
    SCOPED_FD own = is_own ? locate(AT_FDCWD, path[0] == '/' ? "/" : ".", 0, 0) : -1;
    uint64_t resolve = is_own ? 0 : RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS;
    struct call call = {.fd = is_own ? own : root, .text = path, {(uint64_t)flags, resolve}};
    int fd = is_own && own < 0 ? own
                               : locate_locally(guard.pid, call.fd, path, (uint64_t)flags, resolve);
    return fd == -EXDEV ? locate_by_proxy(guard, call, file) : describe(guard, fd, file);
}

int guarded_follow(struct guard guard, int directory, const char *link, bool is_risky,
                   struct located_file *file)
{
    return is_risky ? locate_by_proxy(guard, (struct call){.fd = directory, .text = link}, file)
                    : describe(guard, locate(directory, link, 0, 0), file);
}

int guarded_stat(struct guard guard, struct located_file *file)
{
    if (!file->is_remote)
        return fstat(file->fd, &file->status) == 0 ? 0 : -errno;
    struct located_file again;
    int error = locate_by_proxy(guard, (struct call){.fd = file->fd, .text = ""}, &again);
    close_fd(&again.fd);
    file->status = error ? file->status : again.status;
    return error;
}

static int copy(struct guard guard, int directory, const char *name, uint64_t step, uint64_t limit)
{
    struct proxy_answer answer;
    int fd = memfd_create("copy", MFD_CLOEXEC);
    int64_t size = fd < 0 ? -errno : (int64_t)step;
    for (uint64_t offset = 0; size >= (int64_t)step; offset += (uint64_t)size)
        size = offset > limit
                   ? -EFBIG
                   : ask(guard, (struct call){copy_task, directory, fd, name, {offset, step}},
                         &answer, NULL);
    if (size < 0)
        close_fd(&fd);
    return size < 0 ? (int)size : fd;
}

int guarded_open(struct guard guard, const struct located_file *file)
{
    if (!S_ISREG(file->status.st_mode))
        return -EINVAL;
    if (!file->is_remote)
        return open_entry(file->fd, "");
    return file->status.st_size > MAX_COPY_SIZE
               ? -E2BIG
               : copy(guard, file->fd, "", COPY_STEP, (uint64_t)file->status.st_size);
}

int guarded_open_entry(struct guard guard, int directory, const char *name)
{
    struct proxy_answer answer;
    int64_t result = ask(guard, (struct call){open_task, directory, -1, name, {0}}, &answer, NULL);
    return result < 0 ? (int)result : answer.fd;
}

int guarded_read_at(struct guard guard, int directory, const char *name, uint64_t offset,
                    size_t size, struct buffer *out)
{
    struct proxy_answer answer;
    for (size_t done = 0; done < size; done += PROXY_DATA_SIZE) {
        size_t step = size - done < PROXY_DATA_SIZE ? size - done : PROXY_DATA_SIZE;
        struct call call = {name ? read_task : read_open_task,
                            directory,
                            -1,
                            name ? name : "",
                            {offset + done, step}};
        int64_t got = ask(guard, call, &answer, out);
        if (got < (int64_t)step)
            return got < 0 ? (int)got : 0;
    }
    return 0;
}

int guarded_read_all(struct guard guard, int directory, const char *name, size_t limit,
                     struct buffer *out)
{
    SCOPED_FD fd = copy(guard, directory, name, limit + 1, limit);
    return fd < 0 ? fd : file_read_all(AT_FDCWD, fd_path(fd).text, limit, out);
}
