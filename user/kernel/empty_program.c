#include "kernel/empty_program.h"

#include "base/span.h"

#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

/* libbpf has bpf_prog_load only from 0.6, and Ubuntu 22.04 has 0.5. */
int empty_program_load(uint32_t type, uint32_t attach_type)
{
    static const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                              {.code = BPF_JMP | BPF_EXIT}};
    union bpf_attr program;
    memset(&program, 0, sizeof(program));
    program.prog_type = type;
    program.expected_attach_type = attach_type;
    program.insns = (uintptr_t)nothing;
    program.insn_cnt = COUNT_OF(nothing);
    program.license = (uintptr_t) "GPL";
    return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &program, sizeof(program));
}
