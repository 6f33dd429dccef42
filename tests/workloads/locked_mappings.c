/*
 * locked_mappings FILE: maps a file of 4 MiB, and at a line of input waits for it with the lock on
 * the process's mappings held. The first thread spins.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SIZE = 4 << 20,
};

static char *bytes;

/* Older kernels hold the lock until the page is there. */
static void *read_last_page(void *nothing)
{
    char byte;
    pread(open("/proc/self/mem", O_RDONLY), &byte, 1, (off_t)(bytes + SIZE - 1));
    return nothing;
}

/* Newer ones hold it until the changed page is written back. */
static void *map_over(void *nothing)
{
    char byte;
    pthread_t thread;
    write(STDOUT_FILENO, "ready\n", 6);
    read(STDIN_FILENO, &byte, 1);
    pthread_create(&thread, NULL, read_last_page, nothing);
    usleep(500000);
    return mmap(bytes, SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

int main(int count, char **arguments)
{
    pthread_t thread;
    int file = count == 2 ? open(arguments[1], O_RDWR) : -1;
    bytes = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (bytes == MAP_FAILED)
        return 1;
    *bytes = 1;
    if (pthread_create(&thread, NULL, map_over, NULL) != 0)
        return 1;
    for (volatile long turns = 0;;)
        turns++;
}
