"""Turns readelf's unwind rules into the numbers of dotprof's rows."""


OUTERMOST, REGISTER, UNSUPPORTED = 1, 2, 7
RETURN_IN_REGISTER = 0xFFE0
X86_REGISTERS = "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15".split()
BASES = {**{name: number for number, name in enumerate(X86_REGISTERS)}, "x29": 6, "sp": 7}


def slot(rule):
    if rule[0] == "r":
        return RETURN_IN_REGISTER + int(rule[1:])
    return 0 if rule in "us" else -int(rule[1:]) // 8
