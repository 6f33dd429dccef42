/* The static build links these in place of the C library's functions that load shared libraries. */
#include <netdb.h>
#include <stddef.h>

void *__wrap_dlopen(const char *path, int flags);
void *__wrap_getprotobynumber(int number);
void *__wrap_getservbyname(const char *name, const char *protocol);
int __wrap_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                       struct addrinfo **found);

void *__wrap_dlopen(const char *path, int flags)
{
    (void)path, (void)flags;
    return NULL;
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
