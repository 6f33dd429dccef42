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
    FIRST_RELEASE,
    TIMER,
    bpf_runs,
    cpu_seconds,
    interval,
    reap,
    row,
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


def by_dotprof(lab, pid, binary=toolchain.RELEASE):
    capture = start_dotprof(lab, "-p", pid, "-e", "cpu", binary=binary)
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
    tools = ["dotprof", "The first release", "`perf -g`", "`perf --call-graph dwarf`"]
    table(f"{SECONDS} s at 99 Hz", *tools, "dotnet-trace", "dotprof's part in BPF")
    for title, start in [
        ("Web service", busy_web),
        ("C# compiler", compiler),
        ("Allocating loop", allocating_loop),
    ]:
        cells = []
        for tool, *options in [
            (by_dotprof,),
            (by_dotprof, FIRST_RELEASE),
            (by_perf, "-g"),
            (by_perf, "--call-graph", "dwarf"),
            (by_trace,),
        ]:
            with labs() as lab:
                process = start(lab)
                cells.append(tool(lab, process.pid, *options))
                assert process.poll() is None, "the workload ended too soon"
        costs = (f"{each.cpu:.2f} s, {each.megabytes:.0f} MB" for each in cells)
        row(title, *costs, f"{cells[0].bpf:.2f} s")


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
        clock = lab.start(toolchain.ROOT / "build/tools/kernel_walk", process.pid)
        capture = start_dotprof(lab, "-p", process.pid, "-e", "cpu")
        time.sleep(15)
        seconds, theirs = bpf_runs(capture.process, TIMER)[0], int(clock.communicate()[0]) / 1e9
        profile = capture.stop().profile
        frames = statistics.median(len(sample.frames) for sample in profile.samples)
        ours = seconds / profile.total("samples")
        row(
            "Recursion",
            frames,
            f"{ours * 1e6:.1f} µs",
            f"{theirs * 1e6:.1f} µs",
            f"{ours / theirs:.1f}",
        )


def start_and_stop(lab, binary, *options):
    began = time.monotonic()
    capture = start_dotprof(lab, *options, binary=binary)
    start = time.monotonic() - began
    time.sleep(1)
    capture.process.send_signal(signal.SIGINT)
    ended = time.monotonic()
    wait_until(capture.path.exists)
    end = time.monotonic() - ended
    capture.finish()
    return start, end, reap(start_dotprof(lab, *options, "-d", "1ms", binary=binary).process).cpu


def latency(labs):
    titles = ["Start to `recording`", "End to file", "CPU of a capture of 1 ms"]
    table("A web service, median of 7", *titles, "That of the first release")
    with labs() as lab:
        service = busy_web(lab)
        for events in ("cpu", "cpu,gc,alloc,loh"):
            options = ["-p", service.pid, "-e", events]
            rounds = [
                start_and_stop(lab, toolchain.RELEASE, *options)
                + start_and_stop(lab, FIRST_RELEASE, *options)[2:]
                for _ in range(7)
            ]
            row(f"`-e {events}`", *(f"{1e3 * statistics.median(t):.0f} ms" for t in zip(*rounds)))
