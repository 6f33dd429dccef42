"""Awaited time against the workload's own clock, and what it costs."""

import time

import booking
from meters import cpu_seconds, resident_megabytes, row, start_dotprof, table

SECONDS = 30
LOADS = "150:/seats/1", "48:/prices/200", "2:/busy"
PROTOCOLS = {"1": "HTTP/1.1", "2": "HTTP/2", "close": "a connection each"}
GC_MODES = ["workstation", "server"]
# The runtime, the GC, the protocol, and megabytes of old objects.
CASES = [
    *((major, (major + i) % 2, p, 0) for major in (8, 10, 11) for i, p in enumerate(PROTOCOLS)),
    (10, 0, "1", 500),
    (10, 1, "2", 500),
]


def measure(lab, major, server, protocol, megabytes):
    service = booking.Booking(lab, major, gcServer=server)
    service.server.do(f"fill {megabytes}")
    service.load(protocol, 3, *LOADS)
    capture = start_dotprof(lab, "-p", service.pid, "-e", "awaits")
    cpu, started = cpu_seconds(capture.process), time.monotonic()
    truths = service.load(protocol, SECONDS, *LOADS)
    share = (cpu_seconds(capture.process) - cpu) / (time.monotonic() - started)
    memory = resident_megabytes(capture.process)
    queued, _, called = zip(booking.measured_times(capture.stop().profile), truths)
    errors = [f"{found / truth - 1:+.1%}" for found, truth in (queued, called)]
    title = f".NET {major}, {GC_MODES[server]}, {PROTOCOLS[protocol]}"
    title += f", {megabytes} MB old" if megabytes else ""
    row(title, *errors, f"{share:.1%}", f"{memory:.0f} MB")


def awaits(labs):
    table("200 requests at once", "Error, semaphore", "Error, HTTP call", "Of a core", "Memory")
    for case in CASES:
        with labs() as lab:
            measure(lab, *case)
