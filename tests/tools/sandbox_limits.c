/*
 * sandbox_limits spin|hoard|flood|open
 * Gives a parser's child a job that misbehaves, and prints its answer, or "stopped".
 */
#include "system/sandbox.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

enum {
    MEBIBYTE = 1 << 20,
    MOST_MEBIBYTES = 8192,
};

static int hoard(void)
{
    int count = 0;
    while (count < MOST_MEBIBYTES && mmap(NULL, MEBIBYTE, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
        count++;
    return count;
}

static void misbehave(struct span question, const struct span files[SANDBOX_FILES],
                      struct buffer *answer)
{
    (void)files;
    for (volatile bool spins = span_is(question, "spin"); spins;) {
    }
    if (span_is(question, "hoard"))
        buffer_printf(answer, "%d", hoard());
    if (span_is(question, "open"))
        buffer_add_text(answer, open("/", O_RDONLY | O_CLOEXEC) < 0 ? "refused" : "opened");
    while (span_is(question, "flood") && !answer->failed && answer->size < (size_t)65 * MEBIBYTE)
        buffer_add_text(answer, "more and more and more and more and more and more and more ");
}

int main(int count, char **arguments)
{
    SCOPED_BUFFER(answer);
    int channel = sandbox_open(misbehave, (int[SANDBOX_FILES]){-1, -1});
    if (count != 2 || channel < 0)
        return 1;
    bool has_answer = sandbox_ask(channel, span_from(arguments[1]), &answer);
    puts(has_answer ? buffer_text(&answer) : "stopped");
    return 0;
}
