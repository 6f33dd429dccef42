/* Uses parts of the C library in turn until it is killed, on its first thread and on another. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KEPT __attribute__((noinline, used))

enum {
    COUNT = 1000,
};

static volatile unsigned long sink;

/* The work after each call keeps it from becoming a jump. */
KEPT static void allocate(void)
{
    for (size_t size = 1; size < COUNT; size++) {
        void *volatile block = malloc(size);
        free(block);
    }
    sink++;
}

KEPT static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

KEPT static void sort(void)
{
    int items[COUNT];
    for (int i = 0; i < COUNT; i++)
        items[i] = i * 7919 % COUNT;
    qsort(items, COUNT, sizeof(*items), compare);
    sink++;
}

/* libc's frame for this is over 4 KiB. */
KEPT static void format(void)
{
    char text[64];
    for (int i = 0; i < COUNT; i++)
        sink += (unsigned long)snprintf(text, sizeof(text), "%f", i / 7.0);
}

KEPT static void handle(int number)
{
    for (int i = 0; i < 200 * COUNT; i++)
        sink += (unsigned long)number;
}

KEPT static void interrupt(void)
{
    raise(SIGUSR1);
    sink++;
}

KEPT static void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    sink++;
}

KEPT static void *use_all(void *unused)
{
    do {
        allocate();
        sort();
        format();
        interrupt();
        nap();
    } while (sink);
    return unused;
}

int main(void)
{
    pthread_t thread;
    if (sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL) ||
        pthread_create(&thread, NULL, use_all, NULL) || puts("ready") < 0 || fflush(stdout))
        return 1;
    return use_all(NULL) != NULL;
}
