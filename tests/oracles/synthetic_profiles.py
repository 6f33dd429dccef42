"""Writes pprof files with known contents, sharing no code with dotprof.

As a program, it writes a large one: synthetic_profiles.py SAMPLES FILE
"""

import gzip
import json
import random
import sys
from pathlib import Path

SECOND = 10**9
CPU = ["samples/count", "cpu/nanoseconds"]
CORELIB, RUNTIME, KERNEL = (
    "System.Private.CoreLib.dll",
    "/dotnet/libcoreclr.so",
    "[kernel.kallsyms]",
)


def varint(value):
    value %= 2**64
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(out) + bytes([value])


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def message(*values):
    """Fields numbered from 1."""
    return b"".join(field(number, value) for number, value in enumerate(values, 1) if value)


class MadeUp:
    """A frame is a name in Shop.dll, or a name and its file; a source and a line may follow."""

    def __init__(self, types=CPU, seconds=10, start=0, default=None):
        self.strings, self.mappings, self.locations, self.parts = {b"": 0}, {}, {}, []
        self.types = [each.split("/")[0] for each in types]
        for each in types:
            self.parts.append(field(1, message(*map(self.string, each.split("/")))))
        self.parts += [field(9, (1_700_000_000 + start) * SECOND), field(10, seconds * SECOND)]
        self.start = (1_700_000_000 + start) * SECOND
        if default:
            self.parts.append(field(14, self.string(default)))

    def string(self, text):
        text = text.encode() if isinstance(text, str) else text
        return self.strings.setdefault(text, len(self.strings))

    def mapping(self, file):
        if file not in self.mappings:
            id = self.mappings[file] = len(self.mappings) + 1
            self.parts.append(field(3, message(id, 0, -1, 0, self.string(file), 0, 1)))
        return self.mappings[file]

    def location(self, frame):
        if frame not in self.locations:
            name, file, *place = frame if isinstance(frame, tuple) else (frame, "Shop.dll")
            source, line = place or ("", 0)
            id = len(self.locations) + 1
            self.locations[frame] = varint(id)
            self.parts.append(field(5, message(id, self.string(name), 0, self.string(source))))
            self.parts.append(field(4, message(id, self.mapping(file), 0, message(id, line))))
        return self.locations[frame]

    def labels(self, **labels):
        encoded = b""
        for key, value in {"process": "Shop", "pid": 7, "thread": "main", **labels}.items():
            text, number = (0, value) if isinstance(value, int) else (self.string(value), 0)
            encoded += field(3, message(self.string(key), text, number))
        return encoded

    def add_encoded(self, locations, values, labels):
        self.parts.append(field(2, message(locations, b"".join(map(varint, values))) + labels))

    def add(self, stack, **facts):
        """The stack is root first. Facts are values by sample type, and labels."""
        values = [facts.pop(type, 0) for type in self.types]
        locations = b"".join(map(self.location, reversed(stack)))
        self.add_encoded(locations, values, self.labels(**facts))
        return self

    def burn(self, stack, samples, **labels):
        return self.add(stack, samples=samples, cpu=samples * SECOND // 100, **labels)

    def comment(self, text):
        self.parts.append(field(13, self.string(text)))
        return self

    def timeline(self, step=SECOND // 10):
        """Each sample then needs the label `time`."""
        facts = {"start_ns": self.start, "step_ns": step, "lead_ns": 0}
        return self.comment(f"# timeline {json.dumps(facts)}")

    def vitals(self, process="Shop", pid=7, **figures):
        facts = {"labels": {"pid": pid, "process": process}, **figures}
        return self.comment(f"# vitals {json.dumps(facts)}")

    def plain(self):
        return b"".join([*self.parts, *(field(6, text) for text in self.strings)])

    def save(self, path):
        path.write_bytes(gzip.compress(self.plain(), compresslevel=6))
        return path


def large(count):
    """Distinct stacks of 10 to 50 frames, from a call graph of 20,000 methods in 8 processes."""
    profile, chance = MadeUp(), random.Random(1)
    methods = [
        profile.location(f"Shop.Area{i % 40}.Service{i // 20}.Method{i}(int, string)")
        for i in range(20_000)
    ]
    callees = [chance.sample(range(len(methods)), 6) for _ in methods]
    labels = [profile.labels(process=f"Shop{pid}", pid=pid) for pid in range(1, 9)]
    seen = set()
    while len(seen) < count:
        method, stack = 0, []
        for _ in range(chance.randint(10, 50)):
            stack.append(methods[method])
            method = callees[method][int(6 * chance.random() ** 5)]
        locations = b"".join(reversed(stack))
        if locations not in seen:
            seen.add(locations)
            samples = 1 + len(seen) % 3
            profile.add_encoded(locations, [samples, samples * 10**7], chance.choice(labels))
    return profile


if __name__ == "__main__":
    large(int(sys.argv[1])).save(Path(sys.argv[2]))
