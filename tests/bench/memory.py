"""`dotprof heap` beside dotnet-gcdump, and what `live` and `native` add to a process."""

import json
import subprocess
import time
from contextlib import suppress

import toolchain
from meters import (
    Spent,
    bpf_runs,
    cpu_seconds,
    reap,
    resident_megabytes,
    row,
    start_dotprof,
    start_quietly,
    table,
)

SIZES = (200, 2000)  # in megabytes


def start_full(lab, megabytes):
    """A quarter of it is in objects of 32 bytes."""
    app = lab.shop()
    app.do(f"KeepLinks {megabytes * 1_000_000 // 4 // 32}")
    app.do(f"LeakAmongGarbage {megabytes * 3 // 4} 0")
    app.do("CollectAs blocking")
    app.do("LongestStall")
    time.sleep(1)
    return app


def watch(lab, app, title, *command):
    """Prints what a command costs itself and the process."""
    sizes, own = [resident_megabytes(app.process)], 0
    app.do("LongestStall")
    started = time.monotonic()
    tool = start_quietly(lab, *command)
    with suppress(TypeError):  # it has exited
        while True:
            time.sleep(0.01)
            sizes.append(resident_megabytes(app.process))
            own = resident_megabytes(tool, "VmHWM")
    spent = Spent(reap(tool).cpu, own)
    seconds = time.monotonic() - started
    stall = float(app.do("LongestStall"))
    cells = f"{stall:.0f} ms", f"{max(sizes) - sizes[0]:.0f} MB", f"{seconds:.2f} s"
    row(title, *cells, f"{spent.cpu:.2f} s", f"{spent.megabytes:.0f} MB")
    return spent


def heap(labs):
    tool = next(toolchain.package("dotnet-gcdump", "10.0.750501").rglob("dotnet-gcdump.dll"))
    table("Heap and tool", "Longest stall", "Added to the process", "Time", "CPU", "Its memory")
    rates = []
    for megabytes in SIZES:
        with labs() as lab:
            app = start_full(lab, megabytes)
            ours = [toolchain.RELEASE, "heap", "-p", str(app.pid)]
            [found] = json.loads(subprocess.check_output([*ours, "--json"]))["processes"]
            watch(lab, app, f"{megabytes} MB, nothing", "sleep", 3)
            census = watch(lab, app, "`--max-memory 32M`", *ours, "--max-memory", "32M")
            whole = watch(lab, app, "With holders", *ours)
            theirs = ["dotnet", "--roll-forward", "Major", tool, "collect", "-p", app.pid]
            watch(lab, app, "dotnet-gcdump", *theirs, "-t", 600)
            speed = f"{found['bytes'] / census.cpu / 1e9:.1f} GB/s"
            each = whole.megabytes * 1e6 / found["objects"]
            rates.append((megabytes, found["objects"], speed, f"{each:.1f}"))
    table("Megabytes", "Objects", "With 32M", "Bytes for an object, with holders")
    for rate in rates:
        row(*rate)


def levels(labs):
    table("Event and work", "Work", "In BPF", "dotprof itself", "Longest addition to a pause")
    for event, job in [
        ("live", "LeakAmongGarbage 500 20"),
        ("live", "LeakAmongGarbage 1000 0"),
        ("native", "LeakNative 500 1500 4000"),
    ]:
        with labs() as lab:
            app = lab.shop()
            capture = start_dotprof(lab, "-p", app.pid, "-e", event)
            work, own = cpu_seconds(app.process), cpu_seconds(capture.process)
            app.do(job)
            app.do("Compact")
            work, own = cpu_seconds(app.process) - work, cpu_seconds(capture.process) - own
            bpf = bpf_runs(capture.process)[0]
            longest = capture.stop().profile.vitals[app.pid].get("live_pause_longest_ns", 0)
            shares = f"{bpf / work:.1%}", f"{own / work:.1%}"
            row(f"`{event}`, {job}", f"{work:.1f} s", *shares, f"{longest / 1e6:.1f} ms")
