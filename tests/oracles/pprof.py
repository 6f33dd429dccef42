"""Reads pprof files, sharing no code with dotprof."""

import gzip
import json
from collections import Counter, defaultdict
from copy import copy
from dataclasses import dataclass

VITALS, TIMELINE, ASSEMBLIES = "# vitals ", "# timeline ", "# assemblies "


def read_varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        shift += 7
        at += 1
        if data[at - 1] < 0x80:
            return value, at


def read_message(data):
    fields, at = defaultdict(list), 0
    while at < len(data):
        key, at = read_varint(data, at)
        value, at = read_varint(data, at)
        if key & 7 == 2:
            value, at = data[at : at + value], at + value
        fields[key >> 3].append(value)
    return fields


def read_packed(chunks):
    data, at = b"".join(chunks), 0
    while at < len(data):
        value, at = read_varint(data, at)
        yield value


def number(message, field):
    return message[field][0] if message[field] else 0


@dataclass(frozen=True)
class Frame:
    name: str
    system_name: str
    mapping: str
    address: int
    file: str
    line: int

    @property
    def is_managed(self):
        return self.mapping.endswith(".dll") or self.mapping == "[jit]"

    @property
    def is_named(self):
        return not self.name.startswith("[")


@dataclass
class Sample:
    frames: list
    values: dict
    labels: dict

    @property
    def stack(self):
        """Names, leaf first."""
        return [frame.name for frame in self.frames]

    def nearest(self, prefix):
        return next((name for name in self.stack if name.startswith(prefix)), None)


def objects(comments, prefix):
    return (json.loads(text[len(prefix) :]) for text in comments if text.startswith(prefix))


def without_times(samples):
    """Joins those that differ only in their time."""
    joined = {}
    for sample in samples:
        labels = {k: v for k, v in sample.labels.items() if k != "time" or isinstance(v, str)}
        zeros = Sample(sample.frames, dict.fromkeys(sample.values, 0), labels)
        sums = joined.setdefault((*map(id, sample.frames), *labels.items()), zeros).values
        for type, value in sample.values.items():
            sums[type] += value
    return list(joined.values())


class Profile:
    def __init__(self, compressed):
        message = read_message(gzip.decompress(compressed))
        self.strings = [text.decode() for text in message[6]]
        self.types = [(self.text(m, 1), self.text(m, 2)) for m in map(read_message, message[1])]
        self.default_type = self.text(message, 14)
        self.duration = number(message, 10) / 1e9
        self.period = number(message, 12)
        comments = [self.strings[index] for index in message[13]]
        self.comments = [t for t in comments if not t.startswith((VITALS, TIMELINE, ASSEMBLIES))]
        self.vitals = {each["labels"]["pid"]: each for each in objects(comments, VITALS)}
        self.timeline = next(objects(comments, TIMELINE), None)
        self.assemblies = next(objects(comments, ASSEMBLIES), None)
        self.start = number(message, 9)
        frames = self.read_frames(message)
        self.timed = [self.read_sample(m, frames) for m in map(read_message, message[2])]
        self.samples = without_times(self.timed) if self.timeline else self.timed

    def text(self, message, field):
        return self.strings[number(message, field)]

    def read_frames(self, message):
        mappings = {number(m, 1): self.text(m, 5) for m in map(read_message, message[3])}
        functions = {number(m, 1): m for m in map(read_message, message[5])}
        frames = defaultdict(list)
        for location in map(read_message, message[4]):
            for line in map(read_message, location[4]):
                function = functions[number(line, 1)]
                frames[number(location, 1)].append(
                    Frame(
                        name=self.text(function, 2),
                        system_name=self.text(function, 3),
                        mapping=mappings.get(number(location, 2), ""),
                        address=number(location, 3),
                        file=self.text(function, 4),
                        line=number(line, 2),
                    )
                )
        return dict(frames)

    def read_sample(self, message, frames):
        labels = map(read_message, message[3])
        return Sample(
            frames=[frame for id in read_packed(message[1]) for frame in frames[id]],
            values=dict(
                zip((name for name, _ in self.types), read_packed(message[2]), strict=True)
            ),
            labels={self.text(m, 1): self.text(m, 2) or number(m, 3) for m in labels},
        )

    def of_main_thread(self):
        """Without the runtime's own threads, whose share depends on what there is to compile."""
        part = copy(self)
        part.samples = [sample for sample in self.samples if sample.labels["thread"] == "dotnet"]
        return part

    def having(self, type):
        return [sample for sample in self.samples if sample.values[type]]

    def total(self, type, where=lambda sample: True):
        return sum(sample.values[type] for sample in self.samples if where(sample))

    def by(self, type, key):
        totals = Counter()
        for sample in self.having(type):
            totals[key(sample)] += sample.values[type]
        return totals

    def share(self, where):
        """Of the CPU samples."""
        return self.total("samples", where) / self.total("samples")

    def under(self, name):
        return self.share(lambda sample: name in sample.stack)

    def frames(self):
        return {frame for sample in self.samples for frame in sample.frames}

    def names(self):
        return {frame.name for frame in self.frames()}
