/*
 * What the kernel itself charges, in microseconds of CPU time:
 *   floors wake   for a wake-up after 25 ms of sleep
 *   floors trap   for a uprobe with an empty program: on a push, and on another instruction
 */
#include "base/clock.h"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
__asm__(".text\n"
        "starts_with_push: push %rbp; pop %rbp; ret\n"
        "starts_otherwise: mov %rdi, %rax; ret\n");
#else
__asm__(".text\n"
        "starts_with_push: stp x29, x30, [sp, -16]!; ldp x29, x30, [sp], 16; ret\n"
        "starts_otherwise: mov x0, x1; ret\n");
#endif
void starts_with_push(void);
void starts_otherwise(void);
extern const char program_start[] __asm__("__executable_start");

static void rest(void)
{
    poll(NULL, 0, 25);
}

static void print_cost(void (*action)(void), int count)
{
    int64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < count; i++)
        action();
    printf("%.2f\n", (double)(clock_read(CLOCK_THREAD_CPUTIME_ID) - before) / count / 1000);
}

static bool probe(void (*function)(void))
{
    static const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV},
                                              {.code = BPF_JMP | BPF_EXIT}};
    char type[16] = "";
    FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
    if (!file || !fgets(type, sizeof(type), file) || fclose(file) != 0)
        return false;
    struct perf_event_attr place = {.size = sizeof(place),
                                    .type = (__u32)strtol(type, NULL, 10),
                                    .uprobe_path = (uintptr_t) "/proc/self/exe",
                                    .probe_offset = (uintptr_t)function - (uintptr_t)program_start};
    int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, "nothing", "GPL", nothing, 2, NULL);
    int event = (int)syscall(SYS_perf_event_open, &place, 0, -1, -1, 0);
    return program >= 0 && event >= 0 && ioctl(event, PERF_EVENT_IOC_SET_BPF, program) == 0;
}

int main(int count, char **arguments)
{
    if (count > 1 && strcmp(arguments[1], "wake") == 0) {
        print_cost(rest, 400);
    } else if (probe(starts_with_push) && probe(starts_otherwise)) {
        print_cost(starts_with_push, 200 * 1000);
        print_cost(starts_otherwise, 200 * 1000);
    } else {
        perror("floors");
        return 1;
    }
    return 0;
}
