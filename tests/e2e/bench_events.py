"""bench_events.py [EVENT:RUNTIME...]

Noise on a shared machine hides a cost of 2%. So the cost of one event is taken where it is large,
with no limit, and then multiplied by the events that a limited capture saw.
"""

import io
import json
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

import toolchain
from lab import Lab, read_line
from test_events import STORMS

CASES = [f"exceptions:{major}" for major in (6, 8, 9, 10)] + [
    "loh:10",
    "alloc:8",
    "alloc:10",
    "gc:10",
]
SECONDS = 20


def cpu_seconds(app):
    return time.clock_gettime((~app.pid << 3) | 2)


def storm(app, event, seconds):
    """Its steps, and the CPU time that they took."""
    before = cpu_seconds(app)
    return int(app.do(f"Storm {event} {seconds}")), cpu_seconds(app) - before


def recorded_storm(lab, app, event, seconds, *options):
    with lab.recording("-p", app.pid, "-e", event, *options, binary=toolchain.RELEASE) as capture:
        steps, cpu = storm(app, event, seconds)
    return steps, cpu, capture.profile


def measure_storm(lab, event, major):
    type, size = STORMS[event]
    app = lab.shop(major)
    storm(app, event, 1)
    plain, probed = [], []
    for _ in range(7):
        steps, cpu = storm(app, event, 0.5)
        plain.append(cpu / steps)
        steps, cpu, _ = recorded_storm(lab, app, event, 0.5, "--max-overhead", "none")
        probed.append(cpu / steps)
    base = statistics.median(plain)
    extra = statistics.median(with_probe - without for with_probe, without in zip(probed, plain))
    steps, cpu, profile = recorded_storm(lab, app, event, SECONDS)
    seen = profile.total(type, lambda sample: "estimated" not in sample.labels) / size
    error = profile.total(type) / (steps * size) - 1
    print(f"| `{event}` | {major} | {extra / base:.0%} | {seen * extra / cpu:.1%} | {error:+.1%} |")
    app.process.kill()


def measure_watch(lab):
    app = lab.shop()
    watch = lab.start(toolchain.RELEASE, "watch", "-p", app.pid, "--json", stderr=subprocess.PIPE)
    read_line(watch.stderr)
    lines, delays = io.BufferedReader(watch.stdout), []
    for _ in range(100):
        app.process.stdin.write(b"Collect 1 0\n")
        event = json.loads(lines.readline())
        delays.append(1e3 * (time.time() - datetime.fromisoformat(event["time"]).timestamp()))
        time.sleep(0.03)
    first, *later = delays
    print(f"\nwatch, from a GC's start to its line: first {first:.0f} ms")
    print(f"later ones: median {statistics.median(later):.1f} ms, longest {max(later):.0f} ms")


with tempfile.TemporaryDirectory() as directory:
    lab = Lab(Path(directory))
    try:
        print("| Storm | .NET | Cost with no limit | Cost at 2% | Error of the total |")
        for case in sys.argv[1:] or CASES:
            measure_storm(lab, case.split(":")[0], int(case.split(":")[1]))
        measure_watch(lab)
    finally:
        lab.close()
