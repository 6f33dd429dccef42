"""What dotprof reads from binaries, against binutils and the binaries' own records."""

import re
import struct
from bisect import bisect_right
from collections import Counter

import pytest

import toolchain
from toolchain import ROOT, run
from unwind_rows import BASES, OUTERMOST, REGISTER, UNSUPPORTED, slot


def readelf_rows(path):
    """The address, CFA, frame pointer and return address of each row of each function."""
    for entry in run("readelf", "--debug-dump=frames-interp,no-follow-links", "-W", path).split(
        "\n\n"
    ):
        lines = re.sub(r"(r\d+) \(\w+\)", r"\1", entry).strip().splitlines()
        if len(lines) > 2 and " FDE " in lines[0]:
            end = int(lines[0].rpartition("..")[2], 16)
            for line in lines[2:]:
                row = dict(zip(lines[1].split(), line.split(), strict=True))
                if int(row["LOC"], 16) < end:
                    yield int(row["LOC"], 16), row["CFA"], row.get(
                        "rbp", row.get("x29", "u")
                    ), row.get("ra", "u")


@pytest.mark.parametrize("library", ["libc", "linux-x64", "linux-musl-x64", "linux-arm64"])
def test_rows_equal_readelfs(library):
    path = (
        "/lib/x86_64-linux-gnu/libc.so.6"
        if library == "libc"
        else toolchain.framework(10, library) / "libcoreclr.so"
    )
    ours = [
        tuple(map(int, line.split()))
        for line in run(ROOT / "build/tools/elf_facts", "rows", path).splitlines()
    ]
    addresses, verdicts = [row[0] for row in ours], Counter()
    for address, (cfa, bp, ra) in {row[0]: row[1:] for row in readelf_rows(path)}.items():
        _, *row = ours[bisect_right(addresses, address) - 1]
        rule = re.fullmatch(r"(\w+)([+-]\d+)", cfa)
        if row[0] == REGISTER:
            assert row[1:] == [BASES[rule[1]], int(rule[2]) // 8, slot(bp), slot(ra)], hex(address)
        elif row[0] == OUTERMOST:
            assert ra == "u"
        else:
            assert row[0] == UNSUPPORTED or cfa == "exp"
        verdicts[row[0]] += 1
    assert verdicts[REGISTER] > 20000
    assert verdicts[UNSUPPORTED] < verdicts[REGISTER] / 500


@pytest.mark.parametrize(
    "major, platform",
    [
        (6, "linux-arm64"),
        (9, "linux-arm64"),
        (10, "linux-arm64"),
        (10, "linux-musl-x64"),
        (10, "linux-x64"),
        (11, "linux-arm64"),
        (11, "linux-musl-x64"),
        (11, "linux-x64"),
    ],
)
def test_tracepoint_functions(major, platform):
    """objdump must show each function using its own event's record, and no other's."""
    path = toolchain.framework(major, platform) / "libcoreclr.so"
    data = path.read_bytes()
    relocations = {
        int(target, 16): int(place, 16)
        for place, target in re.findall(
            r"^(\w+) +\w+ R_\w+_RELATIVE +(\w+)", run("readelf", "-rW", path), re.M
        )
    }
    sizes = {
        int(a, 16): int(b, 16)
        for a, b in re.findall(
            r"pc=(\w+)\.\.(\w+)", run("readelf", "--debug-dump=frames,no-follow-links", path)
        )
    }
    address, offset = (
        int(word, 16)
        for word in re.search(
            r"_tracepoints_strings +\w+ +(\w+) (\w+)", run("readelf", "-SW", path)
        ).groups()
    )
    objdump = "aarch64-linux-gnu-objdump" if "arm64" in platform else "objdump"
    found = dict(
        line.split() for line in run(ROOT / "build/tools/elf_facts", "probes", path).splitlines()
    )
    # .NET 11 has dropped ContentionStart_V1.
    assert len(found) >= 8 + (major >= 8) + (major >= 10) - (major >= 11)
    for name, start in ((name, int(start)) for name, start in found.items()):
        probes = (
            relocations[
                data.index(
                    f"{'' if 'musl' in platform else 'DotNETRuntime:'}{name}\0".encode(), offset
                )
                - offset
                + address
            ]
            + 16
        )
        code = run(
            objdump, "-d", f"--start-address={start}", f"--stop-address={sizes[start]}", path
        )
        if "arm64" in platform:
            assert re.search(rf"adrp.*\b{probes & ~0xFFF:x}\b", code)
            assert any(
                re.search(rf"#({near & 0xFFF}|0x{near & 0xFFF:x})\b", code)
                for near in (probes, probes - 8, probes - 16)
            )
        else:
            assert f"# {probes - 32 * ('musl' in platform):x} " in code

    heaps = run(ROOT / "build/tools/elf_facts", "heaps", path).splitlines()
    assert len(heaps) == 2
    for settings, *functions in (map(int, heap.split()[:4]) for heap in heaps):
        assert len(set(functions) & sizes.keys()) == 3
        begin = functions[1]
        code = run(
            objdump, "-d", f"--start-address={begin}", f"--stop-address={sizes[begin]}", path
        )
        assert re.search(rf"\b({settings:x}|{settings & ~0xFFF:x}) <", code)


def precompiled_functions(data, methods):
    """The file range of each function, whether it has a frame pointer, and its frame's size."""
    header = struct.unpack_from("<I", data, 0x3C)[0]
    count, optional = struct.unpack_from("<H12xH", data, header + 6)
    sections = [
        struct.unpack_from("<8xIIII", data, header + 24 + optional + 40 * i) for i in range(count)
    ]

    def offset(rva):
        return next(
            rva - start + place for size, start, _, place in sections if start <= rva < start + size
        )

    directory = struct.iter_unpack("<III", data[data.index(b"RTR\0") + 16 :][: 12 * 8])
    _, table, size = next(entry for entry in directory if entry[0] == 102)
    for start, end, unwind in struct.iter_unpack("<III", data[offset(table) :][: size // 12 * 12]):
        _, prologue, count, _ = data[offset(unwind) : offset(unwind) + 4]
        codes, frame, saves_bp = (
            iter(struct.unpack_from(f"<{count}H", data, offset(unwind) + 4)),
            8,
            False,
        )
        for code in codes:
            operation, operand = code >> 8 & 15, code >> 12
            saves_bp |= (operation, operand) == (0, 5)
            frame += {0: 8, 2: 8 * operand + 8}.get(operation, 0)
            if operation == 1:
                frame += next(codes) * 8 if operand == 0 else next(codes) + (next(codes) << 16)
        is_funclet = start not in methods  # it borrows its method's
        yield offset(start) + prologue, offset(start) + end - start, saves_bp or is_funclet, frame


@pytest.mark.parametrize("mapped", [0, 16, 1 << 24])
@pytest.mark.parametrize("major", [6, 8, 10, 11])
def test_frames_without_a_frame_pointer(major, mapped):
    """At every return address of the core library, against the unwind data that the JIT wrote.

    Code that has not run may be on a page that is not mapped yet. Here, that page starts at the
    first multiple of 16 that is at least `mapped` bytes after the return address.
    """
    path = toolchain.framework(major) / "System.Private.CoreLib.dll"
    data, expected = path.read_bytes(), {}
    methods = {int(row[:8], 16) for row in run(toolchain.RELEASE, "symbols", path).splitlines()}
    for start, end, saves_bp, frame in precompiled_functions(data, methods):
        for call in re.finditer(rb"(?s)\xff\x15...\x00", data[start:end]):  # call [rip + cell]
            expected[start + call.end()] = (saves_bp, frame)
    text = "".join(f"{offset} {(offset + mapped + 15) // 16 * 16}\n" for offset in expected)
    answers = map(int, run(ROOT / "build/tools/frame_sizes", path, input=text, stdin=None).split())
    verdicts = Counter()
    for (saves_bp, frame), ours in zip(expected.values(), answers, strict=True):
        # The unwinder drops a size that leaves the stack misaligned, as at a switch's jump.
        ours = 0 if (ours - frame) % 16 else ours
        verdicts[
            "right"
            if ours == frame
            else "framed"
            if not ours and saves_bp
            else "wrong"
            if ours
            else "missed"
        ] += 1
    assert verdicts["right"] > 3000
    assert verdicts["wrong"] == 0, verdicts
    assert verdicts["missed"] < verdicts["right"] / 200, verdicts
