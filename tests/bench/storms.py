"""The cost limit, and how soon `dotprof watch` prints.

Noise on a shared machine hides a cost of 2%. So BPF times itself, and the rest of an event's cost
is taken where it is large, with no limit, and multiplied by the events that a limited capture saw.
"""

import io
import json
import statistics
import subprocess
import time
from datetime import datetime

from lab import read_line
from meters import PROBES, TIMED, bpf_runs, cpu_seconds, row, table
from shop import STORMS
from toolchain import RELEASE

CASES = [("exceptions", major) for major in (6, 8, 9, 10)]
CASES += [("loh", 10), ("alloc", 8), ("alloc", 10), ("gc", 10)]


def storm(app, event, seconds):
    """Its steps, and the CPU time that they took."""
    before = cpu_seconds(app)
    return int(app.do(f"Storm {event} {seconds}")), cpu_seconds(app) - before


def recorded_storm(lab, app, event, seconds, *options):
    """Also its time in BPF, and its profile."""
    with lab.recording("-p", app.pid, "-e", event, *options, binary=RELEASE, env=TIMED) as capture:
        steps, cpu = storm(app, event, seconds)
        in_bpf, _ = bpf_runs(capture.process, PROBES)
    return steps, cpu, in_bpf, capture.profile


def cost_of_step(lab, app, event, *options):
    """Its CPU time without dotprof, what dotprof adds with no limit, and that without BPF."""
    steps, cpu = storm(app, event, 0.5)
    plain = cpu / steps
    steps, cpu, in_bpf, _ = recorded_storm(lab, app, event, 0.5, "--max-overhead", "none", *options)
    return plain, cpu / steps - plain, (cpu - in_bpf) / steps - plain


def measure(lab, event, major):
    type, size = STORMS[event]
    app = lab.shop(major)
    storm(app, event, 1)
    rounds = [cost_of_step(lab, app, event) for _ in range(5)]
    plain, extra, untimed = (statistics.median(each) for each in zip(*rounds))
    steps, cpu, in_bpf, profile = recorded_storm(lab, app, event, 20)
    seen = profile.total(type, lambda sample: "estimated" not in sample.labels) / size
    error = profile.total(type) / (steps * size) - 1
    row(
        f"`{event}`",
        major,
        f"{extra / plain:.0%}",
        f"{(in_bpf + seen * max(untimed, 0)) / cpu:.1%}",
        f"{abs(error):.1%}",
    )


def storms(labs):
    table("Storm of 20 s", ".NET", "Cost with no limit", "Cost at 2%", "Error of the total")
    for event, major in CASES:
        with labs() as lab:
            measure(lab, event, major)


def watch(labs):
    table("From a GC's start to its line", "The first", "Median of 99 more", "The longest of them")
    with labs() as lab:
        app = lab.shop()
        process = lab.start(RELEASE, "watch", "-p", app.pid, "--json", stderr=subprocess.PIPE)
        read_line(process.stderr)
        lines, delays = io.BufferedReader(process.stdout), []
        for _ in range(100):
            app.process.stdin.write(b"Collect 1 0\n")
            event = json.loads(lines.readline())
            delays.append(time.time() - datetime.fromisoformat(event["time"]).timestamp())
            time.sleep(0.03)
        first, *later = delays
        row(
            "`watch --json`",
            *(f"{1e3 * t:.0f} ms" for t in (first, statistics.median(later), max(later))),
        )
