#include "runtimes/mono/mono_launch.h"

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/message.h"
#include "bpf/abi/records.h"
#include "runtimes/dotnet_host.h"
#include "runtimes/mono/module/interface.h"

#include <stdlib.h>
#include <unistd.h>

bool mono_is_launcher(struct span program)
{
    return span_is(program, "mono") || span_is(program, "mono-sgen") ||
           span_is(program, "mono-boehm") || span_is(program, "cli");
}

struct span mono_application_name(struct span arguments)
{
    struct cursor cursor = cursor_over(arguments);
    cursor_until(&cursor, '\0');
    while (cursor_left(&cursor)) {
        struct span argument = cursor_until(&cursor, '\0');
        if (span_is(argument, "--config")) /* the other options have their values after = */
            cursor_until(&cursor, '\0');
        else if (!span_starts_with(argument, "-"))
            return assembly_name(argument);
    }
    return span_from("");
}

/* The user's own settings stay, and come first. */
static void append(const char *variable, char separator, const char *value)
{
    SCOPED_BUFFER(text);
    const char *old = getenv(variable);
    if (old && old[0])
        buffer_printf(&text, "%s%c", old, separator);
    buffer_add_text(&text, value);
    if (text.failed || setenv(variable, text.data, true) != 0)
        say("cannot set %s for mono: out of memory", variable);
}

/* Next to dotprof in a build, or in the lib next to its bin. */
static bool find_module(struct buffer *directory)
{
    static const char *const places[] = {".", "../lib"};
    char *own = realpath("/proc/self/exe", NULL);
    for (size_t i = 0; own && i < COUNT_OF(places) && !directory->size; i++) {
        SCOPED_BUFFER(path);
        buffer_printf(&path, "%.*s%s/" MONO_MODULE_FILE, SPAN_ARGS(span_directory(span_from(own))),
                      places[i]);
        if (access(buffer_text(&path), R_OK) == 0)
            buffer_add(directory, span_directory(buffer_span(&path)));
    }
    free(own);
    return directory->size;
}

void mono_launch_prepare(unsigned events)
{
    SCOPED_BUFFER(directory);
    append("MONO_DEBUG", ',', "disable_omit_fp");
    if (!find_module(&directory)) {
        say("mono starts without " MONO_MODULE_FILE
            ": it is neither next to dotprof nor in ../lib from there");
        return;
    }
    bool wants_allocations = events & (1 << EVENT_ALLOC | 1 << EVENT_LOH);
    append("LD_LIBRARY_PATH", ':', buffer_text(&directory));
    append("MONO_ENV_OPTIONS", ' ',
           wants_allocations ? "--profile=dotprof:alloc" : "--profile=dotprof");
    if (wants_allocations)
        say("mono allocates more slowly for the events alloc and loh; for its true CPU profile, "
            "add --events cpu,gc");
}
