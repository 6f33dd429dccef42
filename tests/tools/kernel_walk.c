/*
 * kernel_walk PID
 * Until its input ends, samples that thread with a program that does nothing but the kernel's own
 * frame-pointer walk. Then it prints the mean time of a walk, in nanoseconds.
 */
#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The map has one value: the time of all walks, and their number. */
static bool attach_walker(int pid, int map)
{
    const struct bpf_insn code[] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = 6, .src_reg = 1},
        {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_ktime_get_ns},
        {.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = 7, .src_reg = 0},
        /* bpf_get_stack(context, stack - 512, 512, BPF_F_USER_STACK) */
        {.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = 1, .src_reg = 6},
        {.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = 2, .src_reg = 10},
        {.code = BPF_ALU64 | BPF_ADD, .dst_reg = 2, .imm = -512},
        {.code = BPF_ALU64 | BPF_MOV, .dst_reg = 3, .imm = 512},
        {.code = BPF_ALU64 | BPF_MOV, .dst_reg = 4, .imm = BPF_F_USER_STACK},
        {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_stack},
        {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_ktime_get_ns},
        {.code = BPF_ALU64 | BPF_SUB | BPF_X, .dst_reg = 0, .src_reg = 7},
        {.code = BPF_LD | BPF_DW, .dst_reg = 1, .src_reg = BPF_PSEUDO_MAP_VALUE, .imm = map},
        {0},
        {.code = BPF_STX | BPF_XADD | BPF_DW, .dst_reg = 1, .src_reg = 0},
        {.code = BPF_ALU64 | BPF_MOV, .dst_reg = 0, .imm = 1},
        {.code = BPF_STX | BPF_XADD | BPF_DW, .dst_reg = 1, .src_reg = 0, .off = 8},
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
    __u64 sums[2] = {0};
    int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "sums", sizeof(__u32), sizeof(sums), 1, NULL);
    if (count != 2 || !attach_walker((int)strtol(arguments[1], NULL, 10), map)) {
        perror("kernel_walk");
        return 1;
    }
    while (getchar() != EOF) {
    }
    bpf_map_lookup_elem(map, &(__u32){0}, sums);
    printf("%llu\n", sums[1] ? sums[0] / sums[1] : 0);
    return 0;
}
