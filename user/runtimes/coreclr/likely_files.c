/* Where a program that is about to start will probably find CoreCLR. */
#include "runtimes/coreclr/coreclr.h"

#include <glob.h>
#include <unistd.h>

enum {
    MOST_VERSIONS = 4,
};

static void add_files(struct span directory, struct intern *paths)
{
    static const char *const names[] = {"libcoreclr.so", "libclrjit.so"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        SCOPED_BUFFER(path);
        buffer_printf(&path, "%.*s%s", SPAN_ARGS(directory), names[i]);
        intern_add(paths, buffer_span(&path));
    }
}

static int compare_newest_first(const void *a, const void *b)
{
    return strverscmp(*(char *const *)b, *(char *const *)a);
}

/* The host takes the newest patch of the major version that an application asks for. */
static bool add_installation(struct span root, struct intern *paths)
{
    SCOPED_BUFFER(pattern);
    glob_t found = {0};
    buffer_printf(&pattern, "%.*s/shared/Microsoft.NETCore.App/*/", SPAN_ARGS(root));
    bool is_there = root.size && glob(buffer_text(&pattern), GLOB_NOSORT, NULL, &found) == 0;
    if (is_there)
        qsort(found.gl_pathv, found.gl_pathc, sizeof(*found.gl_pathv), compare_newest_first);
    long last_major = 0;
    for (size_t i = 0, count = 0; is_there && i < found.gl_pathc && count < MOST_VERSIONS; i++) {
        struct span directory = span_from(found.gl_pathv[i]);
        long major = strtol(span_basename(span_without_suffix(directory, "/")).data, NULL, 10);
        count += major != last_major;
        if (major != last_major)
            add_files(directory, paths);
        last_major = major;
    }
    globfree(&found);
    return is_there;
}

static bool exists(struct span start, const char *end)
{
    SCOPED_BUFFER(path);
    buffer_printf(&path, "%.*s%s", SPAN_ARGS(start), end);
    return access(buffer_text(&path), F_OK) == 0;
}

void coreclr_add_likely_files(struct span program, struct intern *paths)
{
    const char *const roots[] = {getenv("DOTNET_ROOT"), "/usr/share/dotnet", "/usr/lib/dotnet",
                                 "/usr/lib64/dotnet"};
    struct span directory = span_directory(program);
    if (span_is(span_basename(program), "dotnet")) {
        add_installation(directory, paths);
    } else if (exists(directory, "libcoreclr.so")) {
        add_files(directory, paths);
    } else if (exists(program, ".runtimeconfig.json")) {
        for (size_t i = 0; i < COUNT_OF(roots); i++)
            if (roots[i] && add_installation(span_from(roots[i]), paths))
                break;
    }
}
