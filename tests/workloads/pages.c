/* Takes memory in known ways, 64 MiB in each, when it reads a line. It ends with its input. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))

enum {
    PAGE = 4096,
    SIZE = 64 << 20,
};

static volatile char sink;

static char *map(size_t size, int advice)
{
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        exit(1);
    madvise(start, size, advice);
    return start;
}

KEPT static void in_huge_pages(void)
{
    memset(map(SIZE, MADV_HUGEPAGE), 1, SIZE);
    sink = 1;
}

KEPT static void in_the_kernel(void)
{
    int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    sink = (char)read(zeros, map(SIZE, MADV_NOHUGEPAGE), SIZE);
    close(zeros);
}

KEPT static void even_page(char *page)
{
    *page = 2;
}

KEPT static void odd_page(char *page)
{
    *page = 3;
}

KEPT static void given_back(char *start)
{
    memset(start, 4, SIZE);
    madvise(start, SIZE, MADV_DONTNEED);
    sink = 4;
}

KEPT static void in_its_place(char *start)
{
    memset(start, 5, SIZE);
    sink = 5;
}

KEPT static void only_read(const char *start)
{
    for (size_t at = 0; at < SIZE; at += PAGE)
        sink = start[at];
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (char line[16]; fgets(line, sizeof(line), stdin); puts("done"), fflush(stdout)) {
        char *shared = map(2UL * SIZE, MADV_NOHUGEPAGE), *reused = map(SIZE, MADV_NOHUGEPAGE);
        for (size_t page = 0; page < 2UL * SIZE / PAGE; page++)
            (page % 2 ? odd_page : even_page)(shared + page * PAGE);
        for (int i = 0; i < 3; i++)
            given_back(reused);
        in_its_place(reused);
        in_huge_pages();
        in_the_kernel();
        only_read(map(SIZE, MADV_NOHUGEPAGE));
    }
    return 0;
}
