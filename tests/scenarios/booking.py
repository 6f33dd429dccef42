"""The service Booking, with a second one as its client and its backend."""

import re

import toolchain
from lab import wait_until
from source_lines import marked

# The awaits that time themselves: the method, the mark of its line, the kind, and the endpoint.
TIMED = [
    ("Booking.Desk.ReserveAsync() [async]", "queue", "semaphore", "GET /seats/{id}"),
    ("Booking.Desk.ReserveAsync() [async]", "serve", "sleep", "GET /seats/{id}"),
    ("Booking.Desk.AskAsync() [async]", "call", "io", "GET /prices/{milliseconds}"),
]
SOURCES = [f"Booking/{name}.cs" for name in ("Desk", "Parked")]
MARKS = {
    marked(mark, source): mark
    for source in SOURCES
    for mark in re.findall(r"// at: (.+)", (toolchain.WORKLOADS / source).read_text())
}


def start(lab, major, *arguments, build=None, **settings):
    program = toolchain.built("Booking", *([f"Build={build}"] if build else []))
    return lab.app(toolchain.web_host(major), program, *arguments, **settings)


class Booking:
    def __init__(self, lab, major, **settings):
        self.server = start(lab, major, **settings)
        self.client = start(lab, 10)
        self.addresses = self.server.do("addresses").split()
        self.server.do(f"backend {self.client.do('addresses').split()[0]}")
        self.pid = self.server.pid

    def address(self, protocol):
        return f"{self.addresses[protocol == '2']} {protocol}"

    def park(self, protocol, ways):
        count = int(self.server.do("parked")) + len(ways)
        self.client.do(f"send {self.address(protocol)} {' '.join(f'/parked/{w}' for w in ways)}")
        wait_until(lambda: int(self.server.do("parked")) == count)

    def load(self, protocol, seconds, *loads):
        """Returns the true nanoseconds of each of TIMED."""
        self.client.do(f"load {self.address(protocol)} {int(seconds * 1000)} {' '.join(loads)}")
        return true_times(self.server)


def true_times(app):
    return [int(each) for each in app.do("times").split()]


def marks_of(sample):
    """The lines of the workload's own frames, innermost first."""
    own = [f for f in sample.frames if f.name.startswith("Booking.") and "[handler]" not in f.name]
    return tuple(MARKS.get((frame.file, frame.line), f"{frame.name}:{frame.line}") for frame in own)


def measured_times(profile, in_requests=True):
    """The workload's clock also runs while a method waits for a thread to go on with."""

    def key(sample):
        labels = sample.labels
        return (
            sample.nearest("Booking."),
            *marks_of(sample)[:1],
            labels["wait"],
            labels.get("endpoint"),
        )

    times = profile.by("await_time", key)
    return [
        sum(
            times[method, mark, wait, endpoint if in_requests else None]
            for wait in (kind, "runnable")
        )
        for method, mark, kind, endpoint in TIMED
    ]
