#include "cli/output.h"

#include "base/file.h"
#include "base/message.h"
#include "cli/values.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static int check_file(const char *path)
{
    SCOPED_BUFFER(name);
    SCOPED_FD fd = file_create_temporary(path, &name);
    if (fd < 0)
        return fd;
    int error = file_write_all(fd, span_from("?")); /* finds a full disk */
    unlink(buffer_text(&name));
    return error;
}

bool output_is_standard(const char *path)
{
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

bool output_open(struct output *output, const char *path)
{
    *output = (struct output){.path = path, .stream = -1};
    struct stat status;
    int error = stat(path, &status) == 0 ? 0 : -errno;
    if (output_is_standard(path) || (!error && !S_ISREG(status.st_mode))) {
        output->stream = output_is_standard(path) ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)
                                                  : open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        error = output->stream < 0 ? -errno : 0;
    } else if (!error || error == -ENOENT) {
        error = check_file(path);
    }
    if (error)
        return fail("cannot write '%s': %s; choose another file with --output", path,
                    strerror(-error));
    return !isatty(output->stream) || fail("will not write a binary profile to a terminal; "
                                           "redirect it, or name a file with --output");
}

static bool read_id(const char *variable, uint64_t *id)
{
    const char *text = getenv(variable);
    return text && value_read_number(span_from(text), 0, UINT32_MAX - 1, id);
}

/* NULL unless dotprof runs under sudo. */
static const struct file_owner *sudo_user(void)
{
    static struct file_owner owner;
    uint64_t user, group;
    if (!read_id("SUDO_UID", &user) || !read_id("SUDO_GID", &group))
        return NULL;
    owner = (struct file_owner){(uint32_t)user, (uint32_t)group};
    return &owner;
}

static void rescue(struct span bytes)
{
    SCOPED_BUFFER(name);
    buffer_printf(&name, "%s/dotprof-XXXXXX.pb.gz", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    SCOPED_FD fd = name.failed ? -1 : mkostemps(name.data, (int)strlen(".pb.gz"), O_CLOEXEC);
    if (fd >= 0 && file_fill(fd, bytes, sudo_user()) == 0)
        say("saved the profile as %s instead", buffer_text(&name));
    else if (fd >= 0)
        unlink(buffer_text(&name));
}

bool output_write(struct output *output, struct span bytes)
{
    int error = output->stream >= 0 ? file_write_all(output->stream, bytes)
                                    : file_replace(output->path, bytes, sudo_user());
    if (error) {
        say("cannot write '%s': %s", output->path, strerror(-error));
        rescue(bytes);
    }
    return !error;
}

void output_close(struct output *output)
{
    close_fd(&output->stream);
}
