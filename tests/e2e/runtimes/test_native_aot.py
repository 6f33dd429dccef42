"""NativeAOT programs, with their .dbg files and stripped of them."""

import re
import shutil
import sys
from pathlib import Path

import pytest

import kiosk
import matrix
import runtime_names
import toolchain
from kiosk import EXACT, SHAPES, SPIN, record_cpu

BOXES = {"Kiosk.Box<T>.Map<TOther>(T, TOther)", "Kiosk.Box<T>.Lid.Close()", "Kiosk.Box<T>.Hold(T)"}
# Their symbols have no namespace.
PRIMITIVES = {f"System.{name}": name for name in runtime_names.PRIMITIVES.values()} | {
    "System.SByte": "Int8",
    "System.Byte": "UInt8",
    "System.Boolean": "Bool",
}
SERVER = ("ServerGarbageCollection=true", "EventSourceSupport=true")

every_release = matrix.runtimes([8, 9, 10, 11], in_ci=[10, 11])


def stripped(lab, major, *properties):
    return Path(shutil.copy(kiosk.native_aot(major, *properties), lab.directory))


@every_release
def test_cpu_shares_and_lines(lab, major):
    app = lab.app(kiosk.native_aot(major))
    kiosk.check_lines(record_cpu(lab, app, "Shapes 400").profile)
    profile = record_cpu(lab, app, "Burn 3000").profile
    kiosk.check_three_to_one(profile)
    spin = next(frame for frame in profile.frames() if frame.name == SPIN)
    assert (spin.mapping, spin.system_name) == ("Kiosk.dll", "Kiosk_Kiosk_Cpu__Spin")


@every_release
def test_spelling_when_stripped(lab, major):
    profile = record_cpu(lab, lab.app(stripped(lab, major)), "Shapes 700").profile
    assert kiosk.callers_of_spin(profile) == SHAPES | BOXES
    assert all(kiosk.MAIN in s.stack for s in profile.samples if s.stack[0] == SPIN)


@every_release
def test_stripped_names_agree_with_every_symbol(lab, major):
    app = lab.app(stripped(lab, major))
    base, _ = kiosk.load_address(app.pid, "Kiosk")
    listing = toolchain.run("objdump", "-t", f"{kiosk.native_aot(major)}.dbg")
    symbols = {}
    for start, size, symbol in re.findall(
        r"(\w+) .* F __managedcode\t(\w+) +(?:\.hidden )?(\S+)", listing
    ):
        if int(size, 16) and not symbol.startswith("__"):
            symbols.setdefault(int(start, 16) + int(size, 16) - 1, []).append(symbol)
    names = kiosk.name_addresses(app.pid, (base + last for last in symbols))
    assert len(symbols) > 2000
    unnamed = []
    for aliases, (name, system_name, _) in zip(symbols.values(), names, strict=True):
        if name == "[Kiosk]":
            unnamed += aliases
            continue
        head = re.sub(r"\[[^][]*\]", "", system_name.replace("\\[", "").replace("\\]", ""))
        owner, method = re.search(r"([^ ]*(?:<.*>[^ ]*)?)::([^(]*)", head).groups()
        owner = owner.split(" ")[-1]
        owner = PRIMITIVES.get(owner, owner)
        pattern = f"{kiosk.letters(owner.split('+')[-1])}.*{kiosk.letters(method)}"
        assert any(re.search(pattern, kiosk.letters(each)) for each in aliases), (
            system_name,
            aliases,
        )
    assert [each for each in unnamed if each.startswith("Kiosk_Kiosk_")] == []
    assert len(unnamed) < 0.1 * len(symbols)


@matrix.runtimes([8, 9, 10, 11], in_ci=[10])
def test_stacks_of_short_methods_while_the_gc_stops_them(lab, major):
    """Many samples fall in epilogues, which the unwind tables leave out."""
    app = lab.app(stripped(lab, major))
    # Few samples fall in the signal handler that stops the thread, and most distinct stacks do.
    with lab.recording("-p", app.pid, "-e", "cpu", "-F", 7919) as capture:
        while app.cpu_seconds() < 4:
            app.do("Churn 3000")
    profile = capture.profile
    assert profile.under("[truncated]") < 0.01
    recursing = [s for s in profile.samples if "Kiosk.Cpu.Fibonacci(int)" in s.stack]
    whole = [s for s in recursing if "Kiosk.Memory.Churn() [lambda 1]" in s.stack]
    assert len(whole) > 0.98 * len(recursing) > 50
    assert "runtime: GC" in profile.names()


@pytest.mark.parametrize(
    "major, properties",
    [(8, ()), (10, ()), (11, ())]
    + [
        pytest.param(*case, marks=pytest.mark.slow)
        for case in [(9, ()), (8, SERVER), (10, SERVER), (11, SERVER)]
    ],
)
def test_gcs_pauses_and_large_objects_when_stripped(lab, major, properties):
    app = lab.app(stripped(lab, major, *properties))
    with lab.recording("-p", app.pid, "-e", "gc,loh", *EXACT) as capture:
        assert app.do("Collect 7 3") == "10 7"
        app.do("Large")
    kiosk.check_induced(capture.profile)
    kiosk.check_large_objects(capture.profile, array_header=24)
    pauses = capture.profile.by("gc_pauses", lambda sample: sample.nearest("Kiosk."))
    assert pauses == {kiosk.TRIM: 7, kiosk.SWEEP: 3}
    assert 10 * 10_000 < capture.profile.total("gc_pause") < capture.profile.duration * 1e9

    events = "gc,alloc,exceptions,contention"
    capture = lab.record_job(app, "Allocate 50", "-e", events, *EXACT)
    assert capture.profile.total("gcs") == int(capture.answer.split()[2]) > 0
    assert len(capture.notes("events-missing", text="no probe point")) == 3


@every_release
def test_doctor(lab, major):
    findings = kiosk.doctor(lab.app(stripped(lab, major)))
    assert f": NativeAOT {major}.0." in findings
    assert "alloc, exceptions, contention: NativeAOT has no probe point" in findings


def test_code_that_is_paged_out_is_not_taken_for_hijacked(lab):
    app = lab.app(stripped(lab, 10))
    app.do("Burn 1")
    kiosk.page_out_code(app, "Kiosk")
    profile = record_cpu(lab, app, "Burn 500").profile
    assert profile.under("[hijacked]") == 0
    assert profile.under("[truncated]") < 0.01


def test_time_off_cpu(lab):
    kiosk.check_off_cpu(lab, lab.app(stripped(lab, 10)))


def test_corrupt_tables(lab):
    """The program reads its stack-trace map only to print a stack, so it runs without."""
    program = stripped(lab, 10)
    symbols = toolchain.run("nm", f"{kiosk.native_aot(10)}.dbg")
    offset = int(re.search(r"(\w+) . _stacktrace_methodRVA_to_token_mapping", symbols)[1], 16)
    with open(program, "r+b") as file:
        file.seek(offset + 4)
        file.write(bytes(range(256)) * 100)
    profile = record_cpu(lab, lab.app(program), "Burn 300").profile
    assert profile.under(SPIN) == 0 and profile.under("[Kiosk]") > 0.9


@pytest.mark.slow
def test_without_stack_trace_metadata(lab):
    without = "StackTraceSupport=false"
    capture = record_cpu(lab, lab.app(kiosk.native_aot(10, without)), "Burn 500")
    assert kiosk.callers_of_spin(capture.profile) == set()
    assert capture.profile.under("Kiosk.Cpu.Heavy(...)") > 0.5
    assert capture.notes("symbol-names")

    program = stripped(lab, 10, without)
    assert record_cpu(lab, lab.app(program), "Burn 200").notes("image-unnamed", text="Kiosk.dbg")
    path = ["--symbol-path", kiosk.native_aot(10, without).parent]
    assert (
        record_cpu(lab, lab.app(program), "Burn 500", *path).profile.under("Kiosk.Cpu.Spin(...)")
        > 0.9
    )


@pytest.fixture
def library():
    return kiosk.native_aot(10, "NativeLib=Shared", "OutputType=Library").with_suffix(".so")


@pytest.mark.slow
def test_library_in_another_program(lab, library):
    script = (
        f"import ctypes, sys; kiosk = ctypes.CDLL('{library}'); print('ready', flush=True)\n"
        "for job in sys.stdin: kiosk.work(); print('done', flush=True)"
    )
    app = lab.app(sys.executable, "-c", script)
    assert ": NativeAOT 10.0." in kiosk.doctor(app)
    profile = lab.record_job(app, "", "-F", 499, *EXACT).profile
    assert profile.under(kiosk.HEAVY) > 0.5
    kiosk.check_induced(profile)


@pytest.mark.slow
def test_library_that_is_loaded_before_coreclr(lab, library):
    shop = [toolchain.host(10), toolchain.built("Shop"), "Burn 4", "Collect 2 0"]
    profile = lab.capture(*EXACT, "--", "env", f"LD_PRELOAD={library}", *shop).profile
    assert profile.under("Shop.Cpu.Heavy(int)") > 0.3
    assert profile.by("induced_gcs", lambda s: s.nearest("Shop.")) == {
        "Shop.Memory.TrimCache(int)": 2
    }
