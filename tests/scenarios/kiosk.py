"""Builds Kiosk for Mono and NativeAOT, and holds the checks that both must pass."""

import ctypes
import os
import re
import shutil
from functools import cache
from pathlib import Path

import pytest

import toolchain
from toolchain import BUILT, ROOT, WORKLOADS

SOURCES = WORKLOADS / "Kiosk"
MAIN = "Kiosk.Program.Main(string[])"
BURN = "Kiosk.Cpu.Burn(int)"
SPIN = "Kiosk.Cpu.Spin(int)"
HEAVY = "Kiosk.Cpu.Heavy(int)"
LIGHT = "Kiosk.Cpu.Light(int, string)"
TRIM = "Kiosk.Memory.TrimCache(int)"
SWEEP = "Kiosk.Memory.Sweep(int)"
EXACT = ["--max-overhead", "100%"]

# The callers of Spin in the job Shapes, but for those in Box<T>.
SHAPES = {
    "Kiosk.Shapes.Find(ref int)",
    "Kiosk.Shapes.Find(byte[], int[,], System.Collections.Generic.List<string>, double?)",
    "Kiosk.Shapes.Find(ushort, float, char, bool)",
    "Kiosk.Shapes.Under_score(nint)",
    "Kiosk.Shapes.Refund()",
    "Kiosk.Shapes.Lock()",
    "Kiosk.Shapes.PayAsync() [async]",
    "Kiosk.Shapes.Items() [iterator]",
    "Kiosk.Shapes.Total() [lambda 0]",
    "Kiosk.Shapes.Total.Tax(int)",
    "Kiosk.Ticket..ctor()",
    "Kiosk.Ticket.Kiosk.IPriced.Price()",
}


@cache
def mono(version):
    if version == "debian":
        return Path(shutil.which("/usr/bin/mono") or toolchain.unavailable("Mono is not installed"))
    prefix = ROOT / f"build/mono-{version}"
    if not (prefix / "bin/mono").exists():
        if not shutil.which("micromamba"):
            pytest.skip("conda-forge's Mono needs micromamba")
        toolchain.run(
            "micromamba", "create", "-qyp", prefix, "-c", "conda-forge", f"mono={version}"
        )
    return prefix / "bin/mono"


@cache
def for_mono():
    output = BUILT / "Kiosk-mono/Kiosk.exe"
    toolchain.make_once(output.parent, lambda: compile_for_mono(output), SOURCES)
    return output


def compile_for_mono(output):
    toolchain.fresh_directory(output.parent)
    compiler = toolchain.sdk_directory() / "Roslyn/bincore/csc.dll"
    options = "-nologo -noconfig -nostdlib -optimize -nullable:enable -debug:portable -d:MONO"
    libraries = [
        f"-r:/usr/lib/mono/4.5/{name}.dll" for name in ("mscorlib", "System", "System.Core")
    ]
    mono("debian")
    toolchain.run(
        "dotnet", compiler, *options.split(), *libraries, f"-out:{output}", *SOURCES.glob("*.cs")
    )


def precompiled_class_library(mono):
    """A directory for MONO_PATH. Not every installation has an AOT image of its own."""
    source = mono.parents[1] / "lib/mono/4.5/mscorlib.dll"
    directory = BUILT / f"mscorlib-{mono.parents[1].name}"

    def precompile():
        copy = shutil.copy(source, toolchain.fresh_directory(directory))
        env = {**toolchain.ENVIRONMENT, "MONO_PATH": str(directory)}
        toolchain.run(mono, "--aot", "-O=all", copy, env=env)

    return toolchain.make_once(directory, precompile, mono, source)


@cache
def native_aot(major, *properties):
    """The executable, with its .dbg next to it."""
    name = "-".join(["Kiosk", str(major), *(each.split("=")[0] for each in properties)])
    options = [
        f"-p:{each}" for each in ("PublishAot=true", *toolchain.for_runtime(major), *properties)
    ]
    return toolchain.build_project("publish", SOURCES, name, "-r", "linux-x64", *options) / "Kiosk"


def line_with(text):
    lines = (SOURCES / "Shapes.cs").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def name_addresses(pid, addresses):
    """A name, a system name and a mapping for each."""
    text = "".join(f"{address:x}\n" for address in addresses)
    output = toolchain.run(ROOT / "build/tools/name_addresses", pid, input=text, stdin=None)
    return [line.split("\t") for line in output.splitlines()]


def load_address(pid, file_name):
    rows = Path(f"/proc/{pid}/maps").read_text().splitlines()
    row = next(row for row in rows if row.endswith("/" + file_name))
    return int(row.split("-")[0], 16), Path(row.split()[-1])


def letters(text):
    return re.sub(r"[^A-Za-z0-9]", "", text)


def record_cpu(lab, app, job, *options):
    return lab.record_job(app, job, "-F", 1999, "-e", "cpu", *options)


def callers_of_spin(profile):
    return {sample.stack[1] for sample in profile.samples if sample.stack[0] == SPIN}


def check_three_to_one(profile):
    assert profile.under(HEAVY) == pytest.approx(0.75, abs=0.03)
    assert profile.under(LIGHT) == pytest.approx(0.25, abs=0.03)
    assert profile.under("[truncated]") < 0.005
    for sample in profile.samples:
        if sample.stack[0] == SPIN:
            assert sample.stack[1] in (HEAVY, LIGHT)
            assert sample.stack[2:5] == [BURN, "Kiosk.Program.Run(string)", MAIN]


def check_lines(profile):
    """After the job Shapes."""
    for callee, call in [
        ("Kiosk.Shapes.Find(ref int)", "Find(ref found)"),
        ("Kiosk.Shapes.Total()", "+ Total()"),
        ("Kiosk.Ticket..ctor()", "new Ticket()"),
    ]:
        samples = [sample for sample in profile.samples if callee in sample.stack]
        callers = {sample.frames[sample.stack.index(callee) + 1] for sample in samples}
        places = {(frame.file, frame.line) for frame in callers}
        assert places == {(str(SOURCES / "Shapes.cs"), line_with(call))}


def check_induced(profile):
    """After the job Collect 7 3."""
    assert profile.by(
        "induced_gcs", lambda s: (s.nearest("Kiosk."), s.labels["reason"], s.labels["generation"])
    ) == {(TRIM, "induced", "2"): 7, (SWEEP, "induced", "0"): 3}
    assert all("[truncated]" not in sample.stack for sample in profile.having("induced_gcs"))


def check_large_objects(profile, array_header):
    """After the job Large."""
    sizes = {s.labels["type"]: s.labels["bytes"] for s in profile.having("loh_objects")}
    assert profile.by("loh_objects", lambda s: s.nearest("Kiosk.")) == {
        "Kiosk.Memory.MakeLarge()": 5
    }
    assert sizes == {
        "Kiosk.Order[]": array_header + 160_000,
        "System.Collections.Generic.KeyValuePair<int, Kiosk.Order>[]": array_header + 160_000,
        "System.Collections.Generic.List<string>[]": array_header + 160_000,
        "double[,]": pytest.approx(160_000, abs=100),
        "string": pytest.approx(100_000, abs=100),
    }


def doctor(app):
    return toolchain.run(toolchain.SANITIZED, "doctor", "-p", app.pid)


def check_off_cpu(lab, app):
    capture = lab.record_job(app, "Contend 4 50", "-e", "offcpu", *EXACT)
    waited = int(capture.answer) * 1000

    def is_queued(sample):
        return sample.nearest("Kiosk.") == "Kiosk.Trouble.Queue(System.Diagnostics.Stopwatch)"

    def is_asleep(sample):
        """Unlike a thread that is preempted, which may be just outside the stopwatch."""
        return is_queued(sample) and any("futex_wait" in name for name in sample.stack)

    assert capture.profile.total("off_cpu", is_queued) > 0.5 * waited
    assert 0 < capture.profile.total("off_cpu", is_asleep) <= waited


def page_out_code(app, file_name):
    """As memory pressure would. Code that is only returned to much later then cannot be read."""
    process_madvise, page_out = 440, 21
    rows = [row.split() for row in Path(f"/proc/{app.pid}/maps").read_text().splitlines()]
    row = next(row for row in rows if row[1] == "r-xp" and row[-1].endswith("/" + file_name))
    start, end = (int(address, 16) for address in row[0].split("-"))
    with open(row[-1], "rb") as file:
        os.fsync(file.fileno())
    process, extent = os.pidfd_open(app.pid), (ctypes.c_size_t * 2)(start, end - start)
    assert ctypes.CDLL(None).syscall(process_madvise, process, extent, 1, page_out, 0) > 0
    os.close(process)
