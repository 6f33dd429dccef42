#include "cli/output.h"

#include "base/message.h"
#include "base/values.h"
#include "cli/options/suggestion.h"
#include "system/file.h"
#include "system/sudo.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

bool output_read_path(const char *path, void *target)
{
    ((struct output_choice *)target)->path = path;
    return true;
}

bool output_read_format(const char *name, void *target)
{
    struct output_choice *choice = target;
    struct suggestion suggestion = suggestion_for(span_from(name));
    for (choice->format = 0; choice->format < FORMAT_COUNT; choice->format++) {
        if (value_is(span_from(name), formats[choice->format].name))
            return choice->has_format = true;
        suggestion_offer(&suggestion, span_from(formats[choice->format].name));
    }
    if (suggestion.best.size)
        return fail("bad --format '%s'; did you mean %.*s?", name, SPAN_ARGS(suggestion.best));
    return fail("bad --format '%s': use one of:" FORMAT_NAMES, name);
}

/* FORMAT_COUNT if the ending stands for none. */
static enum report_format format_by_ending(const char *path)
{
    for (enum report_format format = 0; format < FORMAT_COUNT; format++)
        for (const char *const *ending = formats[format].endings; *ending; ending++)
            if (value_ends_with(span_from(path), *ending))
                return format;
    return FORMAT_COUNT;
}

enum report_format output_format(const struct output_choice *choice, enum report_format usual)
{
    enum report_format named = choice->has_format ? choice->format : format_by_ending(choice->path);
    return named < FORMAT_COUNT ? named : usual;
}

static bool promises_another_format(const char *path, enum report_format format)
{
    static const char *const foreign_endings[] = {
        ".svg", ".png",      ".jpg",        ".jpeg",   ".gif",         ".pdf",    ".dot",
        ".csv", ".tsv",      ".xlsx",       ".xml",    ".yaml",        ".yml",    ".jsonl",
        ".zip", ".nettrace", ".etl",        ".etlx",   ".diagsession", ".gcdump", ".dmp",
        ".dtp", ".jfr",      ".cpuprofile", ".pftrace"};
    for (size_t i = 0; i < COUNT_OF(foreign_endings); i++)
        if (value_ends_with(span_from(path), foreign_endings[i]))
            return true;
    enum report_format named = format_by_ending(path);
    if (named == FORMAT_SPEEDSCOPE && format == FORMAT_TEXT) /* as with --json */
        return value_ends_with(span_from(path), formats[named].endings[0]);
    if (named == FORMAT_TEXT) /* which is true of all that a terminal can show */
        return formats[format].unreadable;
    return named < FORMAT_COUNT && named != format;
}

bool output_is_standard(const char *path)
{
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

bool output_open(struct output *output, const char *path, enum report_format format)
{
    *output = (struct output){.path = path, .format = format, .stream = -1};
    struct stat status;
    int error = stat(path, &status) == 0 ? 0 : -errno;
    if (output_is_standard(path) || (!error && !S_ISREG(status.st_mode))) {
        output->stream = output_is_standard(path) ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)
                                                  : open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        error = output->stream < 0 ? -errno : 0;
    } else if (!error || error == -ENOENT) {
        error = file_check_replace(path);
    }
    if (error)
        return fail("cannot write '%s': %s; choose another file with --output", path,
                    strerror(-error));
    if (formats[format].unreadable && isatty(output->stream))
        return fail("will not write %s to a terminal; redirect it, or name a file with --output",
                    formats[format].unreadable);
    if (output->stream < 0 && promises_another_format(path, format))
        say("'%s' will be in the format %s, whatever its ending says; for a flame graph, use a "
            "name that ends in .html, without --format",
            path, formats[format].name);
    return true;
}

void output_rescue(const struct output *output, struct span bytes)
{
    const char *ending = formats[output->format].endings[0];
    SCOPED_BUFFER(name);
    buffer_printf(&name, "%s/dotprof-XXXXXX%s", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp",
                  ending);
    SCOPED_FD fd = name.failed ? -1 : mkostemps(name.data, (int)strlen(ending), O_CLOEXEC);
    if (fd >= 0 && file_fill(fd, bytes, sudo_user()) == 0)
        say("saved the profile as %s instead", buffer_text(&name));
    else if (fd >= 0)
        unlink(buffer_text(&name));
}

bool output_write(struct output *output, struct span bytes)
{
    int error = output->stream >= 0 ? file_write_all(output->stream, bytes)
                                    : file_replace(output->path, bytes, sudo_user());
    return !error || fail("cannot write '%s': %s", output->path, strerror(-error));
}

void output_suit_terminal(int fd, struct report_options *options)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    struct winsize size = {0};
    options->width = ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
    options->has_colour =
        isatty(fd) && !(no_colour && *no_colour) && !(terminal && strcmp(terminal, "dumb") == 0);
}

void output_close(struct output *output)
{
    close_fd(&output->stream);
}
