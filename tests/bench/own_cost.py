"""What `dotprof serve` costs while it is left on, and how dotprof scales."""

import statistics
import subprocess
import time

from loads import Crowd, allocating_loop, busy_web
from meters import (
    CORES,
    PROBES,
    TIMED,
    TRAP,
    bpf_runs,
    cpu_seconds,
    map_megabytes,
    resident_megabytes,
    row,
    start_dotprof,
    stop_dotprof,
    table,
    wake_ups,
)
from pprof import Profile
from serving import Metrics, Server, fetch
from toolchain import RELEASE, ROOT, run

FLOORS = ROOT / "build/tools/floors"
SLICE = 5  # seconds, as long as one of serve's intervals
TITLES = [
    "dotprof",
    "BPF",
    "Traps",
    "In all",
    "dotprof, median of 5 s",
    "Wake-ups a second",
    "Probe hits a second",
    "RSS",
    "Maps",
    "Samples lost",
]


def steady_state(lab, whole, *options, warm_up=15, seconds=30):
    """The cells for TITLES, as shares of that many cores."""
    command = [RELEASE, "serve", "--listen", "127.0.0.1:0", *options]
    server = Server(lab.start(*command, env=TIMED, stderr=subprocess.PIPE))
    profiler = server.process

    def in_kernel():
        return bpf_runs(profiler)[0], bpf_runs(profiler, PROBES)[1] * TRAP

    time.sleep(warm_up)
    before, since = in_kernel(), time.monotonic()
    time.sleep(2 * SLICE)  # that ran bpftool, which is in scope, so dotprof reads its files
    slices, sleeps = [], wake_ups(profiler)
    for _ in range(seconds // SLICE):
        began = cpu_seconds(profiler)
        time.sleep(SLICE)
        slices.append((cpu_seconds(profiler) - began) / SLICE / whole)
    wake_rate, elapsed = (wake_ups(profiler) - sleeps) / seconds, time.monotonic() - since
    bpf, traps = ((now - then) / elapsed / whole for now, then in zip(in_kernel(), before))
    shares = statistics.mean(slices), bpf, traps
    rates = wake_rate, traps * whole / TRAP
    memory = resident_megabytes(profiler), map_megabytes(profiler)
    rows = Metrics(fetch(f"{server.url}/metrics")[1].decode()).rows
    kinds = {"ring_full", "no_scratch", "memory", "changes"}
    lost = [v for name, labels, v in rows if "loss" in name and kinds & set(labels.values())]
    assert len(lost) == len(kinds)
    profiler.terminate()
    profiler.wait()
    return [
        *(f"{s:.3%}" for s in [*shares, sum(shares), statistics.median(slices)]),
        *(f"{rate:,.0f}" for rate in rates),
        *(f"{m:.0f} MB" for m in memory),
        f"{sum(lost):.0f}",
    ]


def serve(labs):
    table("All cores busy; shares of the machine", *TITLES)
    with labs() as lab:
        busy_web(lab)
        row("Web service", *steady_state(lab, CORES))
        row("The same, `-e cpu`", *steady_state(lab, CORES, "-e", "cpu"))
    with labs() as lab:
        for _ in range(CORES):
            allocating_loop(lab)
        row("Allocating loops", *steady_state(lab, CORES))


def floors(labs):
    table("The kernel alone", "CPU time")
    with labs() as lab:
        for title in ("A wake-up on an idle machine", "On a busy one"):
            row(title, f"{float(run(FLOORS, 'wake')):.0f} µs")
            if not lab.processes:
                busy_web(lab)
    titles = "An empty uprobe on a `push`", "On an instruction that the kernel steps over"
    for title, cost in zip(titles, run(FLOORS, "trap").split()):
        row(title, f"{float(cost):.1f} µs")


def idle(labs):
    table("Shares of one core", *TITLES)
    with labs() as lab:
        lab.shop()
        for _ in range(200):
            lab.start("sleep", "1h", stdin=None, stdout=None)
        row("Idle: 1 .NET, 200 others", *steady_state(lab, 1, warm_up=10, seconds=60))


def crowd(labs):
    table("Shares of one core", *TITLES)
    for size in (1, 10):
        with labs() as lab, Crowd(lab, 5 * size, 100 * size, 10 * size):
            row(
                f"{5 * size} .NET, {100 * size} others, {10 * size} new a second",
                *steady_state(lab, 1),
            )


def scale(labs):
    table("`record -e cpu -F 5000`", "Distinct stacks", "CPU", "Peak RSS and maps")
    results = []
    for title, methods, depth, seconds in [
        ("1,000 methods", 1000, 1, 8),
        ("10,000 methods", 10000, 1, 8),
        ("Random chains for 2 s", 30, 8, 2),
        ("Random chains for 20 s", 30, 8, 20),
    ]:
        with labs() as lab:
            app = lab.shop()
            app.do(f"MakeMethods {methods}")
            capture = start_dotprof(lab, "-p", app.pid, "-e", "cpu", "-F", 5000)
            app.do(f"Wander {depth} {seconds}")
            spent = stop_dotprof(capture)
            results.append((title, capture.path.read_bytes(), spent))
    for title, data, spent in results:  # only now, as reading them raises the next peak of memory
        stacks = len(Profile(data).samples)
        row(title, f"{stacks:,}", f"{spent.cpu:.2f} s", f"{spent.megabytes:.0f} MB")
