/*
 * The archive's bin/dotprof. It is static, and starts the real program with the archive's own
 * loader and libraries, so that nothing of the machine's C library is needed.
 */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The archive's libcurl knows only the first of these places. */
static void find_certificates(void)
{
    static const char *const bundles[] = {"/etc/ssl/certs/ca-certificates.crt",
                                          "/etc/pki/tls/certs/ca-bundle.crt",
                                          "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
    for (size_t i = 0; i < sizeof(bundles) / sizeof(*bundles); i++) {
        if (access(bundles[i], R_OK) != 0)
            continue;
        const char *given = getenv("CURL_CA_BUNDLE");
        if (i > 0 && !(given && given[0]))
            setenv("CURL_CA_BUNDLE", bundles[i], 1);
        return;
    }
}

int main(int count, char **arguments)
{
    char own[PATH_MAX], loader[PATH_MAX + 32], libraries[PATH_MAX + 32], program[PATH_MAX + 32];
    if (!realpath("/proc/self/exe", own)) {
        fprintf(stderr, "dotprof: cannot read /proc/self/exe: %s; mount proc on /proc\n",
                strerror(errno));
        return 1;
    }
    const char *top = dirname(dirname(own));
    snprintf(loader, sizeof(loader), "%s/libexec/dotprof", top); /* it gives the process its name */
    snprintf(libraries, sizeof(libraries), "%s/lib/dotprof", top);
    snprintf(program, sizeof(program), "%s/lib/dotprof/dotprof", top);
    char *start[] = {arguments[0], "--inhibit-cache", "--library-path", libraries, program};
    char **all = calloc(sizeof(start) / sizeof(*start) + (size_t)count, sizeof(*all));
    if (all) {
        memcpy(mempcpy(all, start, sizeof(start)), arguments + 1, (size_t)count * sizeof(*all));
        find_certificates();
        execv(loader, all);
    }
    fprintf(stderr,
            "dotprof: cannot run %s: %s; keep the archive's bin, lib and libexec together\n",
            loader, strerror(errno));
    free(all);
    return 1;
}
