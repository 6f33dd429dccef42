"""Mono: with no preparation, with its own logs, and with dotprof's profiler module."""

import re
import shutil
import struct
from pathlib import Path

import pytest

import kiosk
import toolchain
from kiosk import EXACT, HEAVY, SHAPES, SPIN, record_cpu
from lab import App

MODULE = toolchain.ROOT / "build/libmono-profiler-dotprof.so"
BOXES = {
    "Kiosk.Box<int>.Map<long>(int, long)",
    "Kiosk.Box<int>.Lid.Close()",
    "Kiosk.Box<__Canon>.Hold(__Canon)",
}

with_and_without_module = pytest.mark.parametrize("options", [[], ["--profile=dotprof"]])


@pytest.fixture(params=["debian", pytest.param("6.12", marks=pytest.mark.slow)])
def mono(request):
    return kiosk.mono(request.param)


@pytest.fixture
def start(lab, mono):
    def start(*options, assembly=None):
        command = [mono, *options, assembly or kiosk.for_mono()]
        env = {"LD_LIBRARY_PATH": MODULE.parent, "MONO_PATH": kiosk.precompiled_class_library(mono)}
        apps.append(App(lab.start(*command, env=env)))
        return apps[-1]

    apps = []
    yield start
    for app in apps:
        jitmap(app).unlink(missing_ok=True)
        jitdump(app).unlink(missing_ok=True)


def jitmap(app):
    return Path(f"/tmp/perf-{app.pid}.map")


def jitdump(app):
    return Path(f"/tmp/jit-{app.pid}.dump")


def rows_of_jitmap(app):
    """Mono buffers the file, so more compiling is needed to bring out the latest rows."""
    app.do("Domain 1")
    rows = (line.split(" ", 2) for line in jitmap(app).read_text().split("\n")[:-1])
    return [(int(start, 16), int(size, 16), name) for start, size, name in rows]


def mono_host(lab):
    program = lab.directory / "host"
    toolchain.run("gcc", toolchain.WORKLOADS / "mono_host.c", "-o", program)
    return program


def test_cpu_shares_with_no_preparation(lab, start):
    app = start()
    app.do("Burn 50")
    profile = record_cpu(lab, app, "Burn 3000").profile
    kiosk.check_three_to_one(profile)
    assert {sample.labels["process"] for sample in profile.samples} == {"Kiosk"}


@with_and_without_module
def test_spelling_and_lines(lab, start, options):
    profile = record_cpu(lab, start(*options), "Shapes 700").profile
    assert kiosk.callers_of_spin(profile) == SHAPES | BOXES
    kiosk.check_lines(profile)
    assert {frame.mapping for frame in profile.frames() if frame.name in SHAPES} == {"Kiosk.dll"}
    assert all(kiosk.MAIN in s.stack for s in profile.samples if s.stack[0] == SPIN)


def test_memory_agrees_with_every_row_of_the_jitmap(start):
    """With no AOT images, the class library is compiled too."""
    app = start("--jitmap", "-O=-aot")
    for job in ("Shapes 1", "Collect 1 1", "Throw 1 1", "Contend 1 1"):
        app.do(job)
    rows = rows_of_jitmap(app)
    names = kiosk.name_addresses(app.pid, (start + size - 1 for start, size, _ in rows))
    assert len(rows) > 1500
    for (_, _, row), (name, system_name, _) in zip(rows, names, strict=True):
        if ":" not in row:  # Mono keeps no record of a trampoline that has no frame.
            assert name == "[jit]" or name.startswith("stub: ")
            continue
        wrapper, method = re.fullmatch(r"(\(wrapper .*?\) )?(.*)", row).groups("")
        assert system_name.startswith(wrapper) and system_name.endswith(method), (row, system_name)
        assert wrapper or not re.search(r"_REF\b|/| \(|::", name)


def test_stacks_of_short_methods_and_of_the_runtime(lab, start):
    """Most samples fall in prologues, epilogues, trampolines, the JIT or the GC."""
    app = start("-O=-aot")
    with lab.recording("-p", app.pid, "-F", 1999, "-e", "cpu") as capture:
        for job in ("Churn 500", "Allocate 100", "Throw 10000 0"):
            app.do(job)
    profile = capture.profile
    assert profile.under("[truncated]") < 0.01
    for sample in profile.samples:
        callers = [name for name in sample.stack if name.startswith("Kiosk.")]
        if "Kiosk.Cpu.Fibonacci(int)" in callers and "[truncated]" not in sample.stack:
            assert callers[-1] == "Kiosk.Memory.Churn() [lambda 1]"
    names = profile.names()
    assert names & {"runtime: GC", "sgen_perform_collection_inner"}
    assert names & {"runtime: JIT", "mini_method_compile"}


def test_unwinder_agrees_with_the_class_librarys_own_tables(start):
    _, image = kiosk.load_address(start().pid, "mscorlib.dll.so")
    tables = toolchain.run("readelf", "--debug-dump=frames-interp", image)
    expected = {}
    for end, heading, rows in re.findall(r"FDE .*\.\.(\w+)\n(.*)\n((?:.+\n)+)", tables):
        states = [dict(zip(heading.split(), row.split())) for row in rows.splitlines()]
        states = [state for state in states if state["CFA"] not in ("rsp+8", "rsp+16")] or states[
            1:
        ]
        saves = [state["rbp"] for state in states if state.get("rbp", "u").startswith("c")]
        cfa = max((state["CFA"] for state in states), key=lambda rule: int(rule[4:]))
        expected[int(end, 16)] = f"{cfa} {saves[0] if saves else 'u'}"
    addresses = "".join(f"{end:x}\n" for end in expected)
    tool = toolchain.ROOT / "build/tools/mono_frames"
    found = toolchain.run(tool, image, input=addresses, stdin=None).splitlines()
    assert len(expected) > 20_000
    assert {
        hex(at): (a, b) for (at, a), b in zip(expected.items(), found, strict=True) if a != b
    } == {}


def test_code_that_can_be_freed(lab, start):
    app = start()
    profile = record_cpu(lab, app, "Dynamic 6").profile
    calls = profile.by("samples", lambda s: (HEAVY in s.stack, s.nearest("Call")))
    assert (
        calls[True, "CallHeavy(int) [dynamic]"] > 50
        and calls[False, "CallSpin(int) [dynamic]"] > 50
    )
    assert calls[True, "CallSpin(int) [dynamic]"] == 0

    profile = record_cpu(lab, app, "Domain 1000").profile
    # Not as shares of all samples: on a busy machine, making the domain takes as long as the work.
    here = profile.total("samples", lambda s: "Kiosk.Generated.BurnHere()" in s.stack)
    assert here > 100
    assert 0.6 * here < profile.total("samples", lambda s: HEAVY in s.stack) <= here


def test_names_from_the_jitmap(lab, start):
    app = start("--jitmap")
    app.do("Shapes 1")
    rows_of_jitmap(app)
    profile = record_cpu(lab, app, "Shapes 700", "--names", "perfmap").profile
    # It has no types of results, which tell these two apart.
    machines = {re.sub(r"async|iterator", "state machine: MoveNext", name) for name in SHAPES}
    assert kiosk.callers_of_spin(profile) == machines | BOXES


def test_names_from_a_jitdump(lab, start):
    """Neither Mono is built with --jitdump, so the test writes what Mono's source would."""
    app = start("--jitmap")
    app.do("Burn 1")
    dump = struct.pack("<6I2Q", 0x4A695444, 2, 40, 62, 0, app.pid, 0, 0)
    for address, size, row in rows_of_jitmap(app):
        name = row.split(" (")[0].split(":")[-1].encode() + b"\0"
        dump += struct.pack(
            "<2IQ2I4Q", 0, 56 + len(name) + size, 0, 0, 0, address, address, size, 0
        )
        dump += name + bytes(size)
    jitdump(app).write_bytes(dump)
    alone = record_cpu(lab, app, "Burn 300", "--names", "jitdump").profile
    assert alone.under("Heavy") > 0.5
    assert record_cpu(lab, app, "Burn 300", "--names", "jitdump,perfmap").profile.under(HEAVY) > 0.5


def test_aot_image(lab, mono, start):
    assembly = Path(shutil.copy(kiosk.for_mono(), lab.directory))
    toolchain.run(mono, "--aot", assembly)
    profile = record_cpu(lab, start(assembly=assembly), "Shapes 700", "--names", "image").profile
    # An instantiation over a value type is compiled at run time.
    assert kiosk.callers_of_spin(profile) == SHAPES | {"Kiosk.Box<__Canon>.Hold(__Canon)", "[jit]"}
    assert all(kiosk.MAIN in s.stack for s in profile.samples if s.stack[0] == SPIN)


def test_module_names_jit_code_and_a_stripped_aot_image(lab, mono, start):
    assembly = Path(shutil.copy(kiosk.for_mono(), lab.directory))
    toolchain.run(mono, "--aot", assembly)
    toolchain.run("strip", f"{assembly}.so")
    app = start("--profile=dotprof", assembly=assembly)
    profile = record_cpu(lab, app, "Shapes 700", "--names", "image,perfmap").profile
    assert "Kiosk.exe.so" in Path(f"/proc/{app.pid}/maps").read_text()
    boxes = {name.replace("(__Canon)", "(T)") for name in BOXES}
    assert kiosk.callers_of_spin(profile) == SHAPES | boxes


def test_aot_names_agree_with_every_symbol_of_the_class_library(start):
    app = start()
    base, image = kiosk.load_address(app.pid, "mscorlib.dll.so")
    symbols = re.findall(r"(\w+) \w+ t (System_\w+)", toolchain.run("nm", "-S", image))
    names = kiosk.name_addresses(app.pid, (base + int(address, 16) for address, _ in symbols))
    assert len(symbols) > 20_000
    spelled = 0
    for (_, symbol), (name, system_name, mapping) in zip(symbols, names, strict=True):
        assert mapping == "mscorlib.dll"
        if name != symbol:
            spelled += 1
            head = re.sub(r"\[[^][]*\]", "", system_name.rpartition("(")[0])
            owner, method = head.split("::", 1)
            owner = kiosk.letters(owner.split(" ")[-1])
            assert re.match(f"{owner}.*{kiosk.letters(method)}", kiosk.letters(symbol))
    assert spelled > 0.9 * len(symbols)


def test_embedded_as_a_library(lab):
    app = App(lab.start(mono_host(lab), "libmonosgen-2.0.so.1", kiosk.for_mono()))
    with lab.recording("-p", app.pid, "-F", 499, "-e", "cpu,gc", *EXACT) as capture:
        app.do("Burn 500")
        app.do("Collect 7 3")
    assert capture.profile.under(HEAVY) > 0.5
    kiosk.check_induced(capture.profile)


def test_induced_gcs_with_no_preparation(lab, start):
    events = "gc,alloc,loh,exceptions,contention"
    capture = lab.record_job(start(), "Collect 7 3", "-e", events, *EXACT)
    kiosk.check_induced(capture.profile)
    assert capture.notes("events-limited", text="only induced")
    assert (
        len(
            capture.notes(
                "events-missing", "events-limited", text="MONO_ENV_OPTIONS=--profile=dotprof,"
            )
        )
        == 3
    )
    assert (
        len(capture.notes("events-missing", text="MONO_ENV_OPTIONS=--profile=dotprof:alloc,")) == 2
    )


def test_every_gc_with_its_pause(lab, start):
    app = start("--profile=dotprof")
    with lab.recording("-p", app.pid, "-e", "gc,alloc", *EXACT) as capture:
        induced = app.do("Collect 7 3").split()
        others = app.do("Allocate 100").split()[2:]
    profile = capture.profile
    kiosk.check_induced(profile)
    counts = profile.by("gcs", lambda sample: sample.labels["generation"])
    assert counts["0"] == int(induced[0]) + int(others[0])
    # Mono counts a concurrent GC when it ends.
    assert counts["2"] - int(induced[1]) - int(others[1]) in (0, 1)
    pauses = profile.by("gc_pauses", lambda sample: sample.nearest("Kiosk."))
    assert (pauses[kiosk.TRIM], pauses[kiosk.SWEEP]) == (7, 3)
    assert pauses["Kiosk.Memory.MakeOrders(int)"] > 10
    assert 10_000 * sum(pauses.values()) < profile.total("gc_pause") < profile.duration * 1e9
    assert capture.notes("events-missing", text="--profile=dotprof:alloc")


def test_allocations(lab, start):
    capture = lab.record_job(
        start("--profile=dotprof:alloc"), "Allocate 150", "-e", "alloc", *EXACT
    )
    orders, lists = map(int, capture.answer.split()[:2])

    def totals(type):
        return capture.profile.by(type, lambda s: (s.nearest("Kiosk."), s.labels["type"]))

    for key, count, size in [
        (("Kiosk.Memory.MakeOrders(int)", "Kiosk.Order"), orders, 40),
        (
            ("Kiosk.Memory.MakeLists(int)", "System.Collections.Generic.List<Kiosk.Order>"),
            lists,
            40,
        ),
        (("Kiosk.Memory.MakeBuffer()", "byte[]"), 150, 1_000_032),
    ]:
        assert totals("alloc_objects")[key] == pytest.approx(count, rel=0.1)
        assert totals("alloc_space")[key] == pytest.approx(count * size, rel=0.1)


@pytest.mark.parametrize("source", ["perfmap", "memory"])
def test_large_objects(lab, start, source):
    app = start("--profile=dotprof:alloc")
    capture = lab.record_job(app, "Large", "-e", "loh", "--names", f"{source},image", *EXACT)
    kiosk.check_large_objects(capture.profile, array_header=32)


def test_exceptions_and_contention(lab, start):
    app = start("--profile=dotprof")
    app.do("Throw 1 1")
    with lab.recording("-p", app.pid, "-e", "exceptions,contention", *EXACT) as capture:
        app.do("Throw 300 40")
        waited = int(app.do("Contend 4 50")) * 1000
    profile = capture.profile
    assert profile.by("exceptions", lambda s: (s.nearest("Kiosk."), s.labels["type"])) == {
        ("Kiosk.Trouble.Sell(int)", "Kiosk.SoldOutException"): 300,
        ("Kiosk.Trouble.Weigh(string)", "System.NullReferenceException"): 40,
    }
    queue = "Kiosk.Trouble.Queue(System.Diagnostics.Stopwatch)"
    assert profile.by("contentions", lambda sample: sample.nearest("Kiosk."))[queue] == 4
    assert (
        0.5 * waited < profile.by("delay", lambda sample: sample.nearest("Kiosk."))[queue] <= waited
    )


def test_dotprof_leaves_and_comes_back(lab, start):
    app = start("--profile=dotprof")
    base, _ = kiosk.load_address(app.pid, MODULE.name)
    offset = int(re.search(r"(\w+) T dotprof_exception", toolchain.run("nm", "-D", MODULE))[1], 16)

    def first_byte():
        with open(f"/proc/{app.pid}/mem", "rb", buffering=0) as memory:
            memory.seek(base + offset)
            return memory.read(1)

    app.do("Throw 1 0")
    for count in (3, 5):
        with lab.recording("-p", app.pid, "-e", "exceptions", *EXACT) as capture:
            app.do(f"Throw {count} 0")
            assert first_byte() == b"\xcc"
        assert capture.profile.total("exceptions") == count
        assert first_byte() == b"\x90"
        app.do("Throw 7 0")


def test_command_is_set_up(lab, mono):
    events = ["-e", "cpu,gc,loh,exceptions", "-F", 499, *EXACT]
    jobs = ["Burn 1000", "Collect 7 3", "Large", "Throw 9 0"]
    capture = lab.capture(*events, "--", mono, kiosk.for_mono(), *jobs)
    assert capture.profile.under(HEAVY) > 0.4
    assert capture.profile.by("induced_gcs", lambda s: s.nearest("Kiosk."))[kiosk.TRIM] == 7
    assert capture.profile.by("gc_pauses", lambda s: s.nearest("Kiosk."))[kiosk.TRIM] == 7
    assert (
        capture.profile.by("exceptions", lambda s: s.labels["type"])["Kiosk.SoldOutException"] == 9
    )
    assert capture.profile.by("loh_objects", lambda s: s.labels["type"])["Kiosk.Order[]"] == 1
    assert "allocates more slowly" in capture.summary and not capture.notes(
        "events-missing", "events-limited"
    )


def test_command_keeps_the_users_settings(lab):
    stand_in = lab.directory / "mono"
    stand_in.write_text('#!/bin/sh\necho "$MONO_DEBUG|$MONO_ENV_OPTIONS|$LD_LIBRARY_PATH"\n')
    stand_in.chmod(0o755)
    env = {"MONO_DEBUG": "casts", "MONO_ENV_OPTIONS": "--debug", "LD_LIBRARY_PATH": "/opt/lib"}
    debug, options, path = (
        lab.capture("-e", "cpu", "--", stand_in, env=env).output.strip().split("|")
    )
    assert (debug, options) == ("casts,disable_omit_fp", "--debug --profile=dotprof")
    assert [Path(each) for each in path.split(":")] == [Path("/opt/lib"), MODULE.parent]

    other = stand_in.rename(lab.directory / "other")
    assert lab.capture("-e", "cpu", "--", other, env=env).output == "casts|--debug|/opt/lib\n"

    alone = shutil.copy(toolchain.RELEASE, lab.directory)
    capture = lab.capture("-e", "cpu", "--", other.rename(stand_in), env=env, binary=alone)
    assert capture.output == "casts,disable_omit_fp|--debug|/opt/lib\n"
    assert f"mono starts without {MODULE.name}" in capture.summary


def test_doctor_gives_the_settings(mono, start):
    version = re.search(r"version (\S+)", toolchain.run(mono, "--version"))[1]
    bare = kiosk.doctor(start())
    assert f": Mono {version}," in bare
    assert re.search(r"exceptions, contention: .*MONO_ENV_OPTIONS=--profile=dotprof,", bare)
    assert re.search(
        r"alloc, loh: .*--profile=dotprof:alloc", kiosk.doctor(start("--profile=dotprof"))
    )
    assert "restart" not in kiosk.doctor(start("--profile=dotprof:alloc"))


@with_and_without_module
def test_time_off_cpu(lab, start, options):
    kiosk.check_off_cpu(lab, start(*options))


def mono_vm(lab):
    """There is no MonoVM for Linux to test with. This has the exports that tell it from others."""
    source, library = lab.directory / "vm.c", lab.directory / "libcoreclr.so"
    source.write_text("void coreclr_initialize(void) {} void mono_get_root_domain(void) {}")
    toolchain.run("gcc", "-shared", source, "-o", library)
    return App(lab.start(mono_host(lab), library, "none"))


def test_mono_vm_is_said_to_be_unsupported(lab):
    app = mono_vm(lab)
    assert re.search(r"MonoVM.*\n(.*\n)*.*does not support MonoVM", kiosk.doctor(app))
    capture = lab.capture("-p", app.pid, "-d", "100ms", "-e", "gc,exceptions")
    assert len(capture.notes("events-missing", text="MonoVM")) == 2
