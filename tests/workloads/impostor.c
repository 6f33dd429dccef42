/*
 * impostor LENGTH cycle|line: links a look-alike libcoreclr, gives it a list of code ranges of that
 * length and shape, and runs through a megabyte of generated code that is in none of them.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    CODE_SIZE = 1 << 20,
    NOP = 0x90,
    RET = 0xc3,
};

/* As in .NET 7. */
static struct range {
    uint64_t begin, end, unused;
    struct range *next;
} ranges[1 << 16];

extern struct range **g_dacTable[];

int main(int count, char **arguments)
{
    size_t length = count == 3 ? strtoul(arguments[1], NULL, 10) : 0;
    unsigned char *code = mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (length - 1 >= sizeof(ranges) / sizeof(*ranges) || code == MAP_FAILED)
        return 2;
    for (size_t i = 1; i < length; i++)
        ranges[i - 1].next = &ranges[i];
    if (strcmp(arguments[2], "cycle") == 0)
        ranges[length - 1].next = &ranges[length / 2];
    *g_dacTable[0] = ranges;
    memset(code, NOP, CODE_SIZE);
    code[CODE_SIZE - 1] = RET;
    puts("ready");
    fflush(stdout);
    for (;;)
        ((void (*)(void))code)();
}
