#include "process/thread_stacks.h"

#include "base/clock.h"
#include "process/memory_map.h"
#include "process/procfs.h"
#include "system/file.h"

#include <fcntl.h>
#include <stdio.h>

#define LONGEST_WAIT (100 * MILLISECOND) /* for all threads together */

enum {
    MAX_THREADS = 8192,
    TRIES = 20,
    LARGEST_STACK = 64 << 20,
};

struct search {
    struct thread_stacks *stacks;
    struct memory_map map;
    int64_t waited;
};

/* The line ends with the stack pointer and the program counter. */
uint64_t thread_stack_pointer(struct span syscall)
{
    uint64_t last = 0, before = 0;
    struct cursor lines = cursor_over(syscall), words = cursor_over(cursor_line(&lines));
    for (cursor_word(&words); cursor_left(&words);) {
        before = last;
        last = cursor_hex(&words);
    }
    return words.failed ? 0 : before;
}

static uint64_t await_stack_pointer(struct search *search, int directory)
{
    for (int i = 0;; i++) {
        SCOPED_BUFFER(text);
        bool is_read = procfs_read(directory, "syscall", &text);
        uint64_t pointer = thread_stack_pointer(buffer_span(&text));
        if (pointer || !is_read || i == TRIES || search->waited >= LONGEST_WAIT)
            return pointer;
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND / 2}, NULL);
        search->waited += MILLISECOND / 2;
    }
}

static bool add_thread(int parent, const char *entry, void *context)
{
    struct search *search = context;
    SCOPED_BUFFER(name);
    SCOPED_FD directory = openat(parent, entry, O_PATH | O_DIRECTORY | O_CLOEXEC);
    uint64_t id;
    if (!procfs_read_status(directory, "NSpid:", &id) || !procfs_read(directory, "comm", &name))
        return false;
    struct thread_stack stack = {.id = (uint32_t)id};
    snprintf(stack.name, sizeof(stack.name), "%.*s",
             SPAN_ARGS(span_without_suffix(buffer_span(&name), "\n")));
    uint64_t pointer = await_stack_pointer(search, directory);
    size_t rank = VECTOR_RANK(&search->map.areas, pointer);
    uint64_t end = rank ? search->map.areas.items[rank - 1].end : 0;
    if (pointer < end) {
        stack.start = pointer - pointer % sizeof(uint64_t);
        stack.end = end - pointer < LARGEST_STACK ? end : stack.start + LARGEST_STACK;
    }
    return !VECTOR_PUSH(&search->stacks->all, stack) || search->stacks->all.count == MAX_THREADS;
}

void thread_stacks_read(struct thread_stacks *stacks, const struct process *process)
{
    SCOPED_BUFFER(maps);
    struct search search = {.stacks = stacks};
    if (procfs_read(process->directory, "maps", &maps) &&
        memory_map_parse(&search.map, buffer_span(&maps)))
        procfs_find_entry(process->directory, "task", add_thread, &search);
    VECTOR_FREE(&search.map.areas);
}
