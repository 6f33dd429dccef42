/*
 * bpf_clock [PID]
 * Until its input ends, has the kernel time every BPF program. With a PID it also samples that
 * thread with a program that does nothing but the kernel's own frame-pointer walk.
 */
#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool attach_walker(int pid)
{
    /* bpf_get_stack(context, stack - 512, 512, BPF_F_USER_STACK); return 0; */
    static const struct bpf_insn code[] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = 2, .src_reg = 10},
        {.code = BPF_ALU64 | BPF_ADD, .dst_reg = 2, .imm = -512},
        {.code = BPF_ALU64 | BPF_MOV, .dst_reg = 3, .imm = 512},
        {.code = BPF_ALU64 | BPF_MOV, .dst_reg = 4, .imm = BPF_F_USER_STACK},
        {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_stack},
        {.code = BPF_ALU64 | BPF_MOV, .dst_reg = 0, .imm = 0},
        {.code = BPF_JMP | BPF_EXIT},
    };
    int program = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "walk", "GPL", code,
                                sizeof(code) / sizeof(code[0]), NULL);
    struct perf_event_attr timer = {.size = sizeof(timer),
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = 1000 * 1000 * 1000 / 99};
    int event = (int)syscall(SYS_perf_event_open, &timer, pid, -1, -1, 0);
    return program >= 0 && event >= 0 && ioctl(event, PERF_EVENT_IOC_SET_BPF, program) == 0;
}

int main(int count, char **arguments)
{
    if (bpf_enable_stats(BPF_STATS_RUN_TIME) < 0 ||
        (count > 1 && !attach_walker((int)strtol(arguments[1], NULL, 10)))) {
        perror("bpf_clock");
        return 1;
    }
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) {
    }
    return 0;
}
