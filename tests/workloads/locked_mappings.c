/*
 * locked_mappings FILE: changes a mapped page of the file, and at a line of input maps over it. The
 * kernel writes the page back while it holds the lock on the process's mappings. The first thread
 * spins.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

static void *map_over(void *page)
{
    char byte;
    write(STDOUT_FILENO, "ready\n", 6);
    read(STDIN_FILENO, &byte, 1);
    return mmap(page, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

int main(int count, char **arguments)
{
    pthread_t thread;
    int file = count == 2 ? open(arguments[1], O_RDWR) : -1;
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (page == MAP_FAILED)
        return 1;
    *page = 1;
    if (pthread_create(&thread, NULL, map_over, page) != 0)
        return 1;
    for (volatile long turns = 0;;)
        turns++;
}
