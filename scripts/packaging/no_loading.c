/* The static build links these in place of the C library's functions that load shared libraries. */
#include <grp.h>
#include <netdb.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_GROUPS = 1024,
};

void *__wrap_dlopen(const char *path, int flags);
struct passwd *__wrap_getpwuid(uid_t user);
int __wrap_initgroups(const char *user, gid_t group);
void *__wrap_getprotobynumber(int number);
void *__wrap_getservbyname(const char *name, const char *protocol);
int __wrap_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                       struct addrinfo **found);

void *__wrap_dlopen(const char *path, int flags)
{
    (void)path, (void)flags;
    return NULL;
}

struct passwd *__wrap_getpwuid(uid_t user)
{
    FILE *file = fopen("/etc/passwd", "re");
    struct passwd *account = NULL;
    while (file && (account = fgetpwent(file)) && account->pw_uid != user)
        continue;
    if (file)
        fclose(file);
    return account;
}

int __wrap_initgroups(const char *user, gid_t group)
{
    gid_t groups[MAX_GROUPS] = {group};
    size_t count = 1;
    FILE *file = fopen("/etc/group", "re");
    for (const struct group *entry; file && (entry = fgetgrent(file));)
        for (char **member = entry->gr_mem; *member && count < MAX_GROUPS; member++)
            if (strcmp(*member, user) == 0)
                groups[count++] = entry->gr_gid;
    if (file)
        fclose(file);
    return setgroups(count, groups);
}

/* libevent refers to the rest from code that dotprof does not call. */

void *__wrap_getprotobynumber(int number)
{
    (void)number;
    return NULL;
}

void *__wrap_getservbyname(const char *name, const char *protocol)
{
    (void)name, (void)protocol;
    return NULL;
}

int __wrap_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                       struct addrinfo **found)
{
    (void)host, (void)service, (void)hints, (void)found;
    return EAI_FAIL;
}
