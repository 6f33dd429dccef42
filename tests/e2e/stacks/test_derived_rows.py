"""Unwind rows that are derived from code alone, against those that its compiler wrote."""

import re
from bisect import bisect_right
from collections import Counter
from pathlib import Path

import pytest

import crafted
import musl
import toolchain
from toolchain import ROOT, run
from unwind_rows import BASES, OUTERMOST, REGISTER, UNSUPPORTED, slot

NO_ENTRY, SIGNAL_FRAME = 0, 6
BP, SP = BASES["rbp"], BASES["rsp"]
ARM64 = 183


class Table:
    """Rows that start with their address, and hold up to the next."""

    def __init__(self, rows):
        self.rows = sorted(rows, key=lambda row: row[0])
        self.addresses = [row[0] for row in self.rows]

    def at(self, address):
        index = bisect_right(self.addresses, address)
        return self.rows[index - 1][1:] if index else ()


def derived(path):
    lines = run(ROOT / "build/tools/elf_facts", "derived", path).splitlines()
    return Table(tuple(map(int, line.split())) for line in lines)


def described(path, at_entry):
    """By readelf: the CFA's base and offset, and the slots. A row that is not so plain is empty."""
    ends, rows = [], []
    text = run("readelf", "--debug-dump=frames-interp,no-follow-links", "-W", path)
    for entry in text.split("\n\n"):
        title, *lines = re.sub(r"(r\d+) \(\w+\)", r"\1", entry).strip().splitlines() or [""]
        if " FDE " not in title:
            continue
        start, end = (int(word, 16) for word in title.rpartition("=")[2].split(".."))
        ends.append((end,))
        rows.append((start, *at_entry))
        for line in lines[1:]:
            row = dict(zip(lines[0].split(), line.split(), strict=True))
            address, cfa = int(row["LOC"], 16), re.fullmatch(r"(r?sp|rbp|x29)\+(\d+)", row["CFA"])
            saved = [row.get("rbp", row.get("x29", "u")), row.get("ra", "u")]
            if address >= end:
                continue
            if cfa and all(re.fullmatch(r"[us]|c-\d+", rule) for rule in saved):
                rows.append((address, BASES[cfa[1]], int(cfa[2]) // 8, *map(slot, saved)))
            else:
                rows.append((address,))
    return Table(ends + rows)


def instructions(path):
    """By objdump, without padding."""
    objdump = "aarch64-linux-gnu-objdump" if is_arm64(path) else "objdump"
    text = run(objdump, "-d", "-j", ".text", "--no-show-raw-insn", path)
    for address, code in re.findall(r"^ +(\w+):\t(.*)", text, re.M):
        if not re.search(r"nop|xchg +%ax,%ax|int3", code):
            yield int(address, 16), code


def is_arm64(path):
    with open(path, "rb") as file:
        return file.read(20)[18] == ARM64


def agree(ours, theirs, is_call):
    """Away from calls, a register can be both saved and in place, and either answer is right."""
    slots_agree = all(a == b or not (is_call or a and b) for a, b in zip(ours[2:], theirs[2:]))
    # GCC on arm64 keeps the CFA on sp even with a frame pointer, which points to its own slot.
    is_by_frame = (ours[0], theirs[0]) == (BP, SP) and ours[1] == theirs[2]
    return slots_agree and (ours[:2] == theirs[:2] or is_by_frame)


def judge(path):
    ours, verdicts = derived(path), Counter()
    theirs = described(path, (SP, 0, 0, 0) if is_arm64(path) else (SP, 1, 0, 1))
    for address, code in instructions(path):
        if not (expected := theirs.at(address)):
            continue
        kind, *row = ours.at(address) or [NO_ENTRY]
        is_call = code.startswith(("call", "bl\t", "blr\t"))
        if kind in (NO_ENTRY, UNSUPPORTED):
            verdicts["unknown"] += 1
        elif kind == REGISTER and agree(tuple(row), expected, is_call):
            verdicts["right"] += 1
        else:
            verdicts["wrong"] += 1
    print(path, verdicts)
    return verdicts


@pytest.mark.parametrize("directory", ["/lib/x86_64-linux-gnu", "/usr/aarch64-linux-gnu/lib"])
def test_every_instruction_of_glibc(directory):
    """Some of its assembly has wrong unwind data, so a few must differ."""
    verdicts = judge(Path(directory) / "libc.so.6")
    assert verdicts["right"] > 200_000
    assert verdicts["unknown"] < verdicts["right"] / 50, verdicts
    assert verdicts["wrong"] < verdicts["right"] / 1500, verdicts


@pytest.mark.slow
@pytest.mark.parametrize("platform", ["linux-x64", "linux-arm64"])
def test_every_instruction_of_coreclr(platform):
    """Clang's code, and C++: nothing in the code leads to an exception's landing pad."""
    verdicts = judge(toolchain.framework(10, platform) / "libcoreclr.so")
    assert verdicts["right"] > 800_000
    assert verdicts["unknown"] < verdicts["right"] / 8, verdicts
    assert verdicts["wrong"] < verdicts["right"] / 5000, verdicts


def test_nearly_all_of_musl_gets_a_row():
    ours = derived(musl.LIBC)
    kinds = Counter(ours.at(address)[0] for address, _ in instructions(musl.LIBC))
    assert kinds[REGISTER] > 0.997 * kinds.total()
    assert kinds[SIGNAL_FRAME] == 2  # its two instructions
    assert 0 < kinds[OUTERMOST] < 10  # the loader's entry, and clone's child
    assert not kinds[NO_ENTRY]  # for there is no frame pointer to follow


# Each starts with a function that is called. A line's comment is what must be found before it:
# the CFA in bytes, `start` for a thread's first frame, or `?` for nothing.
EXAMPLES = {
    "returns that disagree": """
        push %rbx           # ?
        je 1f               # ?
        pop %rbx
     1: ret                 # ?
    """,
    "alloca": """
        push %rbp           # rsp+8
        mov %rsp, %rbp      # rsp+16
        sub %rax, %rsp      # rbp+16
        call *%rax          # rbp+16
        leave
        ret                 # rsp+8
    """,
    "stack that moves without a frame pointer": """
        sub %rax, %rsp
        call *%rax          # ?
        add %rax, %rsp
        ret
    """,
    "arguments that are dropped through rbp": """
        push %rbp
        sub $32, %rsp
        mov %rsp, %rbp
        push $0
        push $0
        call *%rax          # rsp+64
        mov %rbp, %rsp
        add $32, %rsp       # rsp+48
        pop %rbp
        ret
    """,
    "switch, and a function that only a pointer leads to": """
        push %rbx
        jmp *%rax
        pop %rbx            # rsp+16
        ret
        push %rbx           # rsp+8
        call *%rax          # rsp+16
        pop %rbx
        ret
        jmp *%rdx           # rsp+8
    """,
    "case that ends in another switch": """
        push %rbx
        jmp *%rax
        jmp *%rdx           # ?
    """,
    "call that does not return": """
        push %rbx
        call 1f
        sub $24, %rsp       # rsp+8
        add $24, %rsp       # rsp+32
        ret
     1: hlt
    """,
    "call out of the file that does not return": """
        push %rbx
        call .+0x10000
        nop
        sub $24, %rsp       # rsp+8
        call *%rax          # rsp+32
        add $24, %rsp
        ret
    """,
    "landing pad": """
        ret
        call *%rax          # ?
        ret
    """,
    "clone": """
        syscall
        jne 1f
        xor %ebp, %ebp      # start
        call *%r9           # start
        hlt
     1: ret                 # rsp+8
    """,
    "assembly that computes with rbp": """
        mov %rax, %rbx
        xor %ebp, %ebp      # ?
        call *%rax          # ?
        ret
    """,
    "loader that hands over": """
        push %rbx
        call *%rax          # rsp+16
        mov %rdx, %rsp
        jmp *%rax           # ?
    """,
}


def describe(kind=NO_ENTRY, base=0, words=0, *slots):
    if kind == REGISTER:
        return f"{'rbp' if base == BP else 'rsp'}+{8 * words}"
    return "start" if kind == OUTERMOST else "?"


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(tmp_path, name):
    lines = ["call .+6", "hlt", *EXAMPLES[name].strip().splitlines()]
    run("as", "-o", tmp_path / "code.o", input="\n".join(lines) + "\n", stdin=None)
    _, code = crafted.sections_of((tmp_path / "code.o").read_bytes())[".text"]
    (tmp_path / "code").write_bytes(crafted.elf({".text": (0x1000, code)}))
    listing = run("objdump", "-d", "--no-show-raw-insn", tmp_path / "code.o")
    ours, found, expected = derived(tmp_path / "code"), [], []
    for line, offset in zip(lines, re.findall(r"^ +(\w+):\t", listing, re.M), strict=True):
        if "#" in line:
            expected.append(line.partition("#")[2].strip())
            found.append(describe(*ours.at(0x1000 + int(offset, 16))))
    assert found == expected
