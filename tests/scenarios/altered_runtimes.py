"""Runs Shop on runtimes whose files were changed, and reads a runtime's code from memory."""

import re
from pathlib import Path

import toolchain


def runtime_code(pid):
    code = b""
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end in re.findall(
            r"(\w+)-(\w+) r.xp .*libcoreclr.so", Path(f"/proc/{pid}/maps").read_text()
        ):
            memory.seek(int(start, 16))
            code += memory.read(int(end, 16) - int(start, 16))
    return code


def code_shift(path):
    """From an offset in a file's code to its address."""
    segment = re.search(r"LOAD +(\w+) (\w+) .* R E", toolchain.run("readelf", "-lW", path))
    return int(segment[2], 16) - int(segment[1], 16)


def shop_with_stepped_probes(lab, major, **settings):
    """Its events start with `or [x], 0` in place of `cmp [x], 0`, which no probe may pass."""
    path = toolchain.framework(major) / "libcoreclr.so"
    original = path.read_bytes()
    altered, shift = bytearray(original), code_shift(path)
    probes = toolchain.run(toolchain.ROOT / "build/tools/elf_facts", "probes", path)
    for address in probes.split()[1::2]:
        offset = int(address) - shift
        if original[offset : offset + 2] == b"\x83\x3d" and original[offset + 6] == 0:
            altered[offset + 1] = 0x0D
    return lab.altered_shop(major, lambda data: altered if data == original else data, **settings)


def altered_shop(lab, *texts, **settings):
    """On a runtime that lacks these texts."""
    return lab.altered_shop(10, lambda data: without(data, *texts), **settings)


def without(data, *texts):
    for text in texts:
        data = data.replace(text, text[:-1] + b"x")
    return data


def shop_with_descriptor(lab, old, new, major=10):
    assert old in (toolchain.framework(major) / "libcoreclr.so").read_bytes()
    return lab.altered_shop(major, lambda data: data.replace(old, new))
