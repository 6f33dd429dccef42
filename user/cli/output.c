#include "cli/output.h"

#include "base/file.h"
#include "base/message.h"
#include "cli/values.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Beside the path, so that a rename can put it in place. */
static int create_temporary(const char *path, struct buffer *name)
{
    buffer_printf(name, "%.*s.dotprof-XXXXXX", SPAN_ARGS(span_directory(span_from(path))));
    int fd = name->failed ? -1 : mkostemp(name->data, O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

static int check_file(const char *path)
{
    SCOPED_BUFFER(name);
    SCOPED_FD fd = create_temporary(path, &name);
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

static int fill(int fd, struct span bytes)
{
    uint64_t user, group;
    /* Some file systems have no owners; the profile matters more. */
    if (read_id("SUDO_UID", &user) && read_id("SUDO_GID", &group) &&
        fchown(fd, (uid_t)user, (gid_t)group) != 0)
        say("the profile stays root's: %s", strerror(errno));
    int error = file_write_all(fd, bytes);
    return error || fsync(fd) == 0 ? error : -errno;
}

static int replace_file(const char *path, struct span bytes)
{
    SCOPED_BUFFER(name);
    SCOPED_FD fd = create_temporary(path, &name);
    if (fd < 0)
        return fd;
    int error = fill(fd, bytes);
    if (!error && rename(buffer_text(&name), path) != 0)
        error = -errno;
    if (error)
        unlink(buffer_text(&name));
    return error;
}

static void rescue(struct span bytes)
{
    SCOPED_BUFFER(name);
    buffer_printf(&name, "%s/dotprof-XXXXXX.pb.gz", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    SCOPED_FD fd = name.failed ? -1 : mkostemps(name.data, (int)strlen(".pb.gz"), O_CLOEXEC);
    if (fd >= 0 && fill(fd, bytes) == 0)
        say("saved the profile as %s instead", buffer_text(&name));
    else if (fd >= 0)
        unlink(buffer_text(&name));
}

bool output_write(struct output *output, struct span bytes)
{
    int error = output->stream >= 0 ? file_write_all(output->stream, bytes)
                                    : replace_file(output->path, bytes);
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
