#include "cli/preflight.h"

#include "cli/options/scope_arguments.h"
#include "doctor/host_checks.h"

#include <sys/stat.h>

static bool check_host(void)
{
    struct host_check checks[HOST_CHECK_COUNT];
    host_checks_run(checks);
    for (int i = 0; i < HOST_CHECK_COUNT; i++)
        if (checks[i].verdict == VERDICT_BLOCKED)
            return fail("%s; %s", checks[i].finding, checks[i].remedy);
    return true;
}

static bool check_symbol_path(const char *path, const char *cache)
{
    struct stat status;
    if (symbol_path_is_url(path))
        return symbol_servers_check(cache);
    return (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) ||
           fail("--symbol-path '%s' is not a directory; give the directory that holds the files, "
                "or an http(s) URL",
                path);
}

bool preflight_check(struct capture_options *options)
{
    if (!check_host() || !scope_arguments_resolve(&options->scope))
        return false;
    VECTOR_FOR_EACH (path, &options->symbols.paths)
        if (!check_symbol_path(*path, options->symbols.cache))
            return false;
    return true;
}
