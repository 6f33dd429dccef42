"""Managed frames of processes that nobody prepared, named from memory and images."""

import re

import pytest

import matrix
import toolchain
from altered_runtimes import shop_with_descriptor
from real_programs import compiler_command, start_web
from runtime_names import disagreement
from shop import SHAPES, assert_shapes_are_named, named_share, record
from toolchain import RELEASE, RUNTIMES


@matrix.turns(
    RUNTIMES, "settings", {"tiered": [{}], "optimized": [{"TieredCompilation": 0, "ReadyToRun": 0}]}
)
def test_every_shape(lab, major, settings):
    app = lab.shop(major, EnableDiagnostics=0, **settings)
    capture = record(lab, app, "ShowShapes", "Allocate 50")
    assert_shapes_are_named(capture)
    assert not list(lab.directory.glob("*.map"))


@pytest.mark.parametrize("major", RUNTIMES)
def test_generated_code(lab, major):
    app = lab.shop(major, EnableDiagnostics=0)
    profile = record(
        lab,
        app,
        "ShowGenerated",
        f"LoadBytes {toolchain.built('Plugin')}",
        "ShowEmitted",
        binary=RELEASE,
    ).profile
    names = profile.names()
    assert {
        "lambda_method1(System.Runtime.CompilerServices.Closure, Shop.Money) [dynamic]",
        "Small(System.Func<int>) [dynamic]",
        "Huge(System.Func<int>) [dynamic]",
        "Plugin.Entry.Alpha(System.Func<int>)",
        "Made.First.Call(System.Func<int>)",
        "Made.Second.Call(System.Func<int>)",
    } - names == set()
    assert any(re.match(r"Regex1_\w+\(.*RegexRunner.*\) \[dynamic\]", name) for name in names)
    assert named_share(profile) >= 0.999


@matrix.runtimes(RUNTIMES, in_ci=[8, 10, 11])
def test_unloaded_assemblies(lab, major):
    """From .NET 9, these limits make the runtime use addresses again."""
    command = ["prlimit", f"--as={2**40}", toolchain.host(major), toolchain.built("Shop")]
    app = lab.app(*command, InitialExecMemoryPercent=0, GCHeapHardLimit=20000000)
    alpha, omega = toolchain.built("Plugin"), toolchain.built("Plugin", "DefineConstants=SECOND")
    capture = record(
        lab,
        app,
        *[f"LoadAndUnload {path}" for path in [alpha, omega, omega, omega] * 5],
        binary=RELEASE,
    )
    assert major < 9 or len(set(capture.answers)) < 10, "no address was used again"
    first, second = (
        capture.profile.under(f"Plugin.Entry.{name}(System.Func<int>)")
        for name in ("Alpha", "Omega")
    )
    assert first / (first + second) == pytest.approx(0.25, abs=0.05)
    assert named_share(capture.profile) >= 0.99


@pytest.mark.parametrize("major", RUNTIMES)
def test_freed_dynamic_methods_at_one_address(lab, major):
    app = lab.shop(major, PerfMapEnabled=3)
    app.do("ShowGenerated")  # its methods keep their heap in place
    names = [f"Method{number}" for number in range(10)]
    profile = record(
        lab,
        app,
        *[f"RunAndFree {name}" for name in names],
        options=["--names", "memory,image"],
        binary=RELEASE,
    ).profile
    rows = re.findall(r"(\w+) \w+ .*::Method\d", next(lab.directory.glob("perf-*.map")).read_text())
    assert len(set(rows)) < len(rows), "no address was used again"
    for name in names:
        assert profile.under(f"{name}(System.Func<int>) [dynamic]") == pytest.approx(0.1, abs=0.05)


def compare_with_perf_map(lab, pid):
    # .NET 11 writes its map in blocks, so the last line may not be whole.
    lines = (lab.directory / f"perf-{pid}.map").read_text().split("\n")[:-1]
    rows = [line.split(" ", 2) for line in lines]
    # A later row replaces an earlier one, and each is tried at its first and last byte.
    methods = {
        int(start, 16): (int(size, 16), name)
        for start, size, name in rows
        if "::" in name and not name.startswith("stub")
    }
    queries = [
        (address, name)
        for start, (size, name) in methods.items()
        for address in (start, start + size - 1)
    ]
    text = "".join(f"{address:x}\n" for address, _ in queries)
    answers = toolchain.run(
        toolchain.ROOT / "build/tools/name_addresses", pid, input=text, stdin=None
    ).splitlines()
    wrong = []
    for (_, row), answer in zip(queries, answers, strict=True):
        fault = disagreement(row, *answer.split("\t")[1:])
        # Reflection's own dynamic methods are freed with its caches, and a map never says so.
        if fault and not (fault == "no name" and "dynamicClass::InvokeStub_" in row):
            wrong.append(f"{fault}: {row} is not {answer}")
    assert not wrong, f"{len(wrong)} of {len(queries)}\n" + "\n".join(wrong[:20:2])
    return len(methods)


@pytest.mark.parametrize("major", RUNTIMES)
def test_every_row_of_the_perf_map(lab, major):
    app = lab.shop(major, PerfMapEnabled=3, ReadyToRun=0)
    for job in ["ShowShapes", "ShowGenerated", "UseLibraries", "Burn 0.5"]:
        app.do(job)
    with lab.stopped(app.process):
        assert compare_with_perf_map(lab, app.pid) > 2500


def test_the_comparison_can_fail():
    row = "instance void [A] N.C`1[System.Int32]::F(!0,!!0[])[Tier1]"
    assert not disagreement(row, "N.C`1[System.Int32]::F[X](System.Int32, X[])", "A.dll")
    assert disagreement(row, "N.C`1[System.Int64]::F[X](System.Int32, X[])", "A.dll") == "type"
    assert disagreement(row, "N.C`1[System.Int32]::G[X](System.Int32, X[])", "A.dll") == "method"
    assert disagreement(row, "N.C`1[System.Int32]::F[X](System.Int32, X)", "A.dll") == "parameters"
    assert disagreement(row, "N.C`1[System.Int32]::F[X](System.Int32, X[])", "B.dll") == "assembly"


def test_one_name_whichever_source(lab):
    """Only a generic method's own type arguments are missing from the runtime's logs."""
    expected = {name for name in SHAPES if not re.search(r"(Identity|Close)<", name)}
    app = lab.shop(8, PerfMapEnabled=1)
    for source in ["memory", "perfmap", "jitdump"]:
        assert (
            expected <= record(lab, app, "ShowShapes", options=["--names", source]).profile.names()
        )


def load(url, seconds):
    assert url.split("/")[2].startswith("127.0.0.1:")
    report = toolchain.run(
        "wrk", "-t1", "-c8", f"-d{seconds}s", "-H", "Accept-Encoding: gzip", f"{url}/orders/200"
    )
    assert "Non-2xx" not in report


def test_web_service_under_load(lab):
    service, urls = start_web(lab, EnableDiagnostics=0)
    with lab.recording("-p", service.pid, "-F", 499, binary=RELEASE) as capture:
        for url in urls:
            load(url, 5)
    assert named_share(capture.profile) >= 0.999
    assert capture.profile.share(lambda s: s.nearest("Microsoft.AspNetCore.")) > 0.3
    assert capture.profile.under("[truncated]") <= 0.005


def test_every_row_of_a_web_services_perf_map(lab):
    service, urls = start_web(lab, PerfMapEnabled=3, ReadyToRun=0)
    for url in urls:
        load(url, 3)
    with lab.stopped(service):
        assert compare_with_perf_map(lab, service.pid) > 10000


@pytest.mark.parametrize(
    "language, own", [("C#", "Microsoft.CodeAnalysis."), ("F#", "FSharp.Compiler.")]
)
def test_compiler_from_start_to_exit(lab, language, own):
    compiler, *arguments = compiler_command(lab, language)
    command = ["dotnet", toolchain.sdk_directory() / compiler, *arguments]
    profile = lab.capture(
        "-F", 999, "--", *command, binary=RELEASE, env={"DOTNET_EnableDiagnostics": 0}
    ).profile
    assert named_share(profile) >= 0.995
    assert profile.share(lambda sample: sample.nearest(own)) > 0.3


@pytest.mark.alone
@pytest.mark.parametrize("major", [6, 10])
def test_short_lived_process(lab, major):
    command = [toolchain.host(major), toolchain.built("Shop"), "Burn 0.2"]
    profile = lab.capture("-F", 999, "--", *command, binary=RELEASE).profile
    assert named_share(profile) >= 0.99
    assert profile.under("Shop.Cpu.Heavy(int)") > 0.2


@pytest.mark.parametrize(
    "old, new, reason",
    [
        (
            b'"RealCodeHeader":{"MethodDesc":24',
            b'"RealCodeHeader":{"MethodDesc":16',
            "fail dotprof's checks",
        ),
        (b'"FlagsAndTokenRange":18', b'"FlagsAndTokenRange":16', "fail dotprof's checks"),
        (b'"ExecutionManager":2', b'"ExecutionManager":7', "newer than this dotprof"),
    ],
)
def test_wrong_layout_gives_no_name(lab, old, new, reason):
    capture = record(lab, shop_with_descriptor(lab, old, new), "Burn 0.3")
    assert capture.profile.of_main_thread().under("[jit]") > 0.9
    assert not [name for name in capture.profile.names() if name.startswith("Shop.")]
    assert capture.notes("jit-unnamed", text=reason)
