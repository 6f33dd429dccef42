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
