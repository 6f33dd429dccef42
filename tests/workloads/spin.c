/*
 * Native work with known stacks, built without frame pointers.
 *   spin chain|sort|signal|clock|kernel|deep SECONDS
 *   spin plugins SECONDS LIBRARY...   runs each library's run(seconds), and prints its address
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))

#ifndef BURN
#define BURN burn
#endif

static volatile unsigned long sink;
static double seconds;

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

__attribute__((always_inline)) static inline void add_up(void)
{
    for (int i = 0; i < 200000; i++)
        sink += (unsigned long)i;
}

KEPT static void BURN(void)
{
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        add_up(); // at: inlined
}

/* The work after each call keeps it from becoming a jump. */
KEPT static void inner(void) __asm__("_ZN4shop4Cart5totalEi");
static void inner(void)
{
    BURN(); // at: called
    sink++;
}

KEPT static void outer(void) __asm__("_ZN4shop8checkout17h0123456789abcdefE");
static void outer(void)
{
    volatile char frame[5000];
    frame[sink % sizeof(frame)] = 1;
    inner();
    sink += (unsigned long)frame[0];
}

KEPT static int compare(const void *a, const void *b)
{
    BURN();
    return *(const int *)a - *(const int *)b;
}

KEPT static void handle(int number)
{
    BURN();
    sink += (unsigned long)number;
}

KEPT static void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    else
        BURN();
    sink++;
}

KEPT static void read_clock(void)
{
    struct timespec now;
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

KEPT static void read_zeros(void)
{
    static char zeros[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        sink += (unsigned long)read(fd, zeros, sizeof(zeros));
    close(fd);
}

void run(double time);
void run(double time)
{
    seconds = time;
    BURN();
    sink++;
}

KEPT static void run_plugins(char **paths)
{
    for (; *paths; paths++) {
        void *library = dlopen(*paths, RTLD_NOW), *entry = library ? dlsym(library, "run") : NULL;
        if (!entry)
            exit(1);
        printf("%p\n", entry);
        ((void (*)(double))entry)(seconds);
        dlclose(library);
    }
}

int main(int count, char **arguments)
{
    if (count < 3)
        return 2;
    const char *job = arguments[1];
    seconds = strtod(arguments[2], NULL);
    if (strcmp(job, "chain") == 0)
        outer();
    else if (strcmp(job, "sort") == 0)
        qsort((int[]){2, 1}, 2, sizeof(int), compare);
    else if (strcmp(job, "signal") == 0 &&
             !sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL))
        raise(SIGUSR1);
    else if (strcmp(job, "clock") == 0)
        read_clock();
    else if (strcmp(job, "kernel") == 0)
        read_zeros();
    else if (strcmp(job, "deep") == 0)
        descend(2000);
    else if (strcmp(job, "stairs") == 0)
        for (int depth = 400;; depth = 100 + (depth + 1) % 300)
            descend(depth);
    else
        run_plugins(arguments + 3);
    return 0;
}
