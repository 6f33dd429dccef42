"""Stacks reach their thread's start in real programs, through code without frame pointers."""

import os
import re
from pathlib import Path

import pytest

import matrix
import toolchain
from lab import read_line, wait_until
from real_programs import compiler_command
from shop import BURN, HEAVY, LIGHT, record
from toolchain import RELEASE, RUNTIMES, native

PYTHON = """
import json, re, zlib
while True:
    zlib.compress(re.sub("1", "22", json.dumps(list(range(9999)))).encode())
"""
PROGRAMS = {
    "c": lambda: [native(), "sort", 100],
    "python": lambda: ["/usr/bin/python3", "-c", PYTHON],
    "xz": lambda: ["xz", "-T2", "-c"],
    "openssl": lambda: [
        "openssl",
        "speed",
        "-seconds",
        1,
        "-bytes",
        8192,
        "sha256",
        "aes-128-cbc",
        "rsa2048",
        "ecdsap256",
    ],
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_native_programs(lab, name):
    with open(os.devnull, "w") as nowhere, open("/dev/urandom", "rb") as noise:
        process = lab.start(*PROGRAMS[name](), stdin=noise, stdout=nowhere, stderr=nowhere)
    profile = lab.capture(
        "-p", process.pid, "-F", 999, "-d", 6 if name == "openssl" else 2, binary=RELEASE
    ).profile
    assert profile.total("samples") > 500
    assert profile.under("[truncated]") <= 0.005


@pytest.mark.parametrize("job", ["chain", "sort", "signal"])
def test_stacks_equal_gdbs(lab, job):
    program = native("spin-static", "-static")
    process = lab.start(program, job, 100)
    profile = lab.capture("-p", process.pid, "-d", 0.5).profile
    stacks = profile.by(
        "samples",
        lambda s: s.stack[0] == "burn" and tuple(frame.address + 1 for frame in s.frames[1:]),
    )
    ours = next(stack for stack, _ in stacks.most_common() if stack)
    commands = [
        "set backtrace past-main",
        "set backtrace past-entry",
        "break clock",
        "continue",
        "finish",
        "frame apply all -q p/x $pc",
    ]
    output = toolchain.run(
        "gdb", "-nx", "-batch", "-p", process.pid, *(f"-ex={command}" for command in commands)
    )
    theirs = [int(pc, 16) for pc in re.findall(r"= (0x\w+)", output)][1:]
    # The frame that a signal interrupted has its own address, and not a return address.
    assert len(ours) == len(theirs) >= 4
    assert sum(a != b for a, b in zip(ours, theirs)) == (job == "signal")
    assert all(a - b in (0, 1) for a, b in zip(ours, theirs))


@matrix.runtimes(RUNTIMES, in_ci=(6, 8, 10, 11))
def test_managed_code_called_back_from_qsort(lab, major):
    profile = record(lab, lab.shop(major), "ShowShapes").profile
    samples = [
        sample for sample in profile.samples if "Shop.Shapes.Compare(int*, int*)" in sample.stack
    ]
    assert samples
    assert all("qsort_r" in s.stack and "Shop.Shapes.SortNatively()" in s.stack for s in samples)
    assert profile.under("[truncated]") <= 0.005


@matrix.runtimes(RUNTIMES, in_ci=(6, 8, 10, 11))
def test_optimized_methods_keep_their_callers(lab, major):
    """Heavy and Light are so small that they get no frame pointer."""
    profile = record(lab, lab.shop(major, TieredCompilation=0), "Burn 1").profile
    stacks = {
        tuple(sample.stack[1:3])
        for sample in profile.samples
        if sample.stack[0] == "Shop.Cpu.Spin(int)"
    }
    assert stacks == {(HEAVY, BURN), (LIGHT, BURN)}


@pytest.mark.parametrize("major", [6, 8, 10, 11])
def test_threads_that_the_gc_is_stopping(lab, major):
    app = lab.shop(major, TieredCompilation=0, gcConcurrent=0)
    profile = record(lab, app, "CollectLargeHeap 3 3", options=["-F", 4999]).profile
    fibonacci = "Shop.Cpu.Fibonacci(int)"
    assert profile.total("samples", lambda sample: fibonacci in sample.stack) > 50
    assert profile.total("samples", lambda sample: sample.nearest("System.GC.")) > 10
    for stack in (sample.stack for sample in profile.samples if fibonacci in sample.stack):
        first, last = stack.index(fibonacci), len(stack) - stack[::-1].index(fibonacci)
        assert set(stack[first:last]) <= {fibonacci, "[hijacked]"}
    assert profile.under("[truncated]") <= 0.005


def test_compiler(lab):
    """From when it has started: the tables of a new process take a few milliseconds to load."""
    compiler, *arguments = compiler_command(lab, "C#")
    process = lab.start("dotnet", toolchain.sdk_directory() / compiler, *arguments, "-")
    wait_until(lambda: "CodeAnalysis" in Path(f"/proc/{process.pid}/maps").read_text())
    capture = lab.launch("-p", process.pid, "-F", 999, binary=RELEASE).await_start()
    process.stdin.close()
    assert capture.finish().profile.total("samples") > 300
    assert capture.profile.under("[truncated]") <= 0.005


def activities(capture):
    rows = capture.summary.split("CPU by activity")[1].split("\n\n")[0]
    return {name: float(share) for share, name in re.findall(r"([\d.]+)%  (\w+)", rows)}


@matrix.gc_modes(RUNTIMES, both_in_ci=())
def test_gc_and_jit_time_are_told_apart(lab, major, server):
    # Without tier-up, which would go on compiling for the first job during the second.
    app = lab.shop(major, gcServer=server, ReadyToRun=0, TC_CallCountingDelayMs="FFFFF")
    assert activities(record(lab, app, "UseLibraries"))["JIT"] > 50
    app.do("CollectKeptOrders 3")  # which compiles it, and the finalizers
    collecting = record(lab, app, "CollectKeptOrders 40")
    assert activities(collecting)["GC"] > 80
    assert collecting.profile.under("runtime: GC") > 0.7
    # Less than a generation's budget, so the allocator runs but the collector does not.
    app = lab.shop(major, gcServer=server, GCgen0size="10000000")
    allocating = record(lab, app, "AllocateSmall 3000000", options=["-e", "gc"])
    assert allocating.profile.total("gc_triggers") == 0
    assert "runtime: GC" not in allocating.profile.names()


def test_node_is_named_from_its_perf_map(lab):
    script = """
        function hot(n) { let sum = 0; while (n--) sum += Math.sin(n); return sum }
        console.log()
        for (;;) hot(1e6)
    """
    process = lab.start("node", "--perf-basic-prof", "-e", script)
    try:
        read_line(process.stdout)
        profile = lab.capture("-p", process.pid, "-d", 1).profile
    finally:
        os.unlink(f"/tmp/perf-{process.pid}.map")
    assert profile.share(lambda sample: any("hot " in name for name in sample.stack)) > 0.9


def test_bpf_programs_are_named(lab):
    names = lab.record_job(lab.shop(), "Allocate 500", "-F", 4999).profile.names()
    assert any(re.fullmatch(r"bpf_prog_[0-9a-f]+_\w+", name) for name in names)
