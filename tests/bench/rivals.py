"""dotprof compared with perf, dotnet-trace and the kernel's own stack walk."""

import os
import signal
import statistics
import sys
import time
from contextlib import contextmanager, nullcontext

import toolchain
from lab import wait_until
from loads import allocating_loop, busy_shop, busy_web, compiler
from meters import (
    bpf_runs,
    cpu_seconds,
    interval,
    reap,
    row,
    start_bpf_clock,
    start_dotprof,
    start_quietly,
    stop_dotprof,
    table,
)

SECONDS = 20


def start_trace(lab, pid, profile):
    tool = next(toolchain.package("dotnet-trace", "9.0.661903").rglob("dotnet-trace.dll"))
    path = lab.directory / f"{len(lab.processes)}.nettrace"
    command = ["dotnet", "--roll-forward", "Major", tool, "collect", "-p", pid, "-o", path]
    trace = start_quietly(lab, *command, "--profile", profile)
    wait_until(path.exists)
    return trace


def interrupt(process):
    process.send_signal(signal.SIGINT)
    return reap(process)


def by_dotprof(lab, pid):
    capture = start_dotprof(lab, "-p", pid, "-e", "cpu")
    time.sleep(SECONDS)
    return stop_dotprof(capture)


def by_perf(lab, pid, *options):
    command = ["perf", "record", "-F", 99, *options, "-N", "-p", pid, "--", "sleep", SECONDS]
    threads = set(os.listdir(f"/proc/{pid}/task"))
    recording = reap(start_quietly(lab, *command))
    if not threads <= set(os.listdir(f"/proc/{pid}/task")):
        print("a thread has ended, so perf's next figure is too high", file=sys.stderr)
    report = reap(start_quietly(lab, "perf", "report", "-i", "perf.data", "--stdio"))
    recording.cpu += report.cpu
    recording.megabytes = max(recording.megabytes, report.megabytes)
    return recording


def by_trace(lab, pid):
    trace = start_trace(lab, pid, "dotnet-sampled-thread-time")
    time.sleep(SECONDS)
    return interrupt(trace)


def record(labs):
    table(
        f"{SECONDS} s at 99 Hz", "dotprof", "`perf -g`", "`perf --call-graph dwarf`", "dotnet-trace"
    )
    for title, start in [
        ("Web service", busy_web),
        ("C# compiler", compiler),
        ("Allocating loop", allocating_loop),
    ]:
        cells = []
        for tool, *options in [
            (by_dotprof,),
            (by_perf, "-g"),
            (by_perf, "--call-graph", "dwarf"),
            (by_trace,),
        ]:
            with labs() as lab:
                start_bpf_clock(lab)
                process = start(lab)
                cells.append(tool(lab, process.pid, *options))
                assert process.poll() is None, "the workload ended too soon"
        row(title, *(f"{each.cpu:.2f} s, {each.megabytes:.0f} MB" for each in cells))


def target(labs):
    """Short windows with and without each tool take turns, since the machine's speed drifts."""

    @contextmanager
    def tracing(lab, app, profile):
        trace = start_trace(lab, app.pid, profile)
        time.sleep(0.5)
        yield
        interrupt(trace)

    def recording(lab, app, options):
        return lab.recording("-p", app.pid, *options.split(), binary=toolchain.RELEASE)

    def cost(app, job, context):
        with context:
            before = cpu_seconds(app)
            app.do(job)
            return cpu_seconds(app) - before

    table("Work", "Tool", "CPU time added to the process")
    for title, job, tool, options in [
        ("Recursion", "Work cpu 1000", recording, "-e cpu"),
        ("Recursion", "Work cpu 1000", recording, "-e cpu -F 9900"),
        ("Recursion", "Work cpu 1000", tracing, "dotnet-sampled-thread-time"),
        ("Allocation", "Work alloc 8000", recording, "-e gc,alloc"),
        ("Allocation", "Work alloc 8000", tracing, "gc-verbose"),
    ]:
        with labs() as lab:
            app = lab.shop()
            app.do(job)
            added = []
            for _ in range(10):
                plain = cost(app, job, nullcontext())
                added.append(cost(app, job, tool(lab, app, options)) / plain - 1)
            name = "dotprof" if tool is recording else "dotnet-trace"
            row(title, f"`{name} {options}`", "{:.1%} ± {:.1%}".format(*interval(added)))


def walk(labs):
    table("A stack at 99 Hz", "Frames", "dotprof", "The kernel's walk", "Ratio")
    with labs() as lab:
        process = busy_shop(lab, "Recurse 7 3600")
        clock = start_bpf_clock(lab, process.pid)
        capture = start_dotprof(lab, "-p", process.pid, "-e", "cpu")
        time.sleep(15)
        seconds, (theirs, runs) = bpf_runs(capture.process, 7)[0], bpf_runs(clock)
        profile = capture.stop().profile
        frames = statistics.median(len(sample.frames) for sample in profile.samples)
        ours, theirs = seconds / profile.total("samples"), theirs / runs
        row(
            "Recursion",
            frames,
            f"{ours * 1e6:.1f} µs",
            f"{theirs * 1e6:.1f} µs",
            f"{ours / theirs:.1f}",
        )


def latency(labs):
    table("Median of 7", "Start to `recording`", "End to file", "CPU of a capture of 1 ms")
    with labs() as lab:
        service = busy_web(lab)
        for events in ("cpu", "cpu,gc,alloc,loh"):
            starts, ends = [], []
            for _ in range(7):
                began = time.monotonic()
                capture = start_dotprof(lab, "-p", service.pid, "-e", events)
                starts.append(time.monotonic() - began)
                time.sleep(2)
                capture.process.send_signal(signal.SIGINT)
                ended = time.monotonic()
                wait_until(capture.path.exists)
                ends.append(time.monotonic() - ended)
                capture.finish()
            options = ["-p", service.pid, "-e", events, "-d", "1ms"]
            fixed = [reap(start_dotprof(lab, *options).process).cpu for _ in range(7)]
            cells = (f"{1e3 * statistics.median(t):.0f} ms" for t in (starts, ends, fixed))
            row(f"Web service, `-e {events}`", *cells)
