/*
 * For LD_PRELOAD. After FAIL_AFTER allocations, one in FAIL_ODDS fails, at random from
 * FAIL_SEED. At exit it prints how many allocations there were, and how many failed.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *old, size_t size) __asm__("__libc_realloc");

static long after, odds, total, failed;
static unsigned seed;

static long setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

__attribute__((constructor)) static void begin(void)
{
    after = setting("FAIL_AFTER");
    odds = setting("FAIL_ODDS");
    seed = (unsigned)setting("FAIL_SEED");
}

__attribute__((destructor)) static void end(void)
{
    printf("%ld %ld\n", total, failed);
}

/* libseccomp 2.5 frees twice when memory runs out. It runs before anything is attached. */
static bool is_spared(const void *caller)
{
    Dl_info place;
    return dladdr(caller, &place) && strstr(place.dli_fname, "libseccomp");
}

static bool fails(const void *caller)
{
    if (++total <= after || !odds || rand_r(&seed) % odds || is_spared(caller))
        return false;
    failed++;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : real_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : real_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : real_realloc(ptr, size);
}
