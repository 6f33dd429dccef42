"""A short run of every fuzz target, costly inputs under caps, and processes that pose as .NET."""

import tempfile
from contextlib import closing
from pathlib import Path

import pytest

import costly
import crafted
import fuzz_seeds
import fuzzing
import toolchain
from lab import Lab, wait_until

# The edges that a target must reach, which it cannot if its seeds are turned away; and its runs.
SHORT_RUNS = {
    "array_site": (100, 2000),
    "async_memory": (450, 30),
    "awaits_memory": (900, 10),
    "btf": (50, 1000),
    "bundle": (140, 2000),
    "coreclr_file": (220, 2000),
    "coreclr_memory": (700, 300),
    "deps_json": (20, 500),
    "derived_rows": (700, 100),
    "descriptor": (60, 900),
    "eh_frame": (240, 300),
    "elf": (210, 1000),
    "entry_points": (400, 500),
    "gc_heap": (330, 300),
    "heap_memory": (900, 10),
    "ipc": (30, 2000),
    "jitdump": (160, 400),
    "members": (200, 100),
    "metadata": (530, 90),
    "mono_aot": (210, 200),
    "mono_file": (380, 1000),
    "mono_memory": (530, 2000),
    "names": (550, 800),
    "native_aot": (690, 40),
    "native_aot_memory": (220, 2000),
    "pdb": (160, 500),
    "pe": (130, 2000),
    "perf_map": (160, 500),
    "pprof": (430, 2000),
    "probes": (300, 900),
    "procfs": (320, 400),
    "query": (100, 1000),
    "r2rmap": (140, 2000),
    "ready_to_run": (760, 100),
    "report": (1060, 1000),
    "report_texts": (100, 1000),
    "text": (60, 700),
    "threading_memory": (500, 20),
}


@pytest.fixture(scope="module", autouse=True)
def fuzzer():
    fuzzing.build()


@pytest.fixture(scope="module")
def seeds():
    with tempfile.TemporaryDirectory() as directory, closing(Lab(Path(directory))) as lab:
        fuzz_seeds.make_all(lab, [6, 10, 11])


def test_every_target_is_run():
    assert fuzzing.targets() == sorted(SHORT_RUNS)


@pytest.mark.parametrize("target", SHORT_RUNS)
def test_short_run(seeds, tmp_path, target):
    edges, runs = SHORT_RUNS[target]
    result = fuzzing.fuzz(target, tmp_path, "-seed=1", f"-runs={runs}")
    assert result.status == 0, result.log
    assert result.executions() >= runs and result.edges() >= edges


def test_run_ends_by_its_cpu_time(seeds, tmp_path):
    result = fuzzing.fuzz("pe", tmp_path, cpu_limit="1:60")
    assert result.status == 0 and result.executions(), result.log


@pytest.mark.parametrize("name", costly.CASES)
def test_costly_input(tmp_path, name):
    target, make = costly.CASES[name]
    (tmp_path / name).write_bytes(make())
    options = ["-rss_limit_mb=200", f"-artifact_prefix={tmp_path}/", tmp_path / name]
    result = fuzzing.run(target, *options, companion=toolchain.built("Shop"), cpu_limit=5)
    assert result.status == 0, result.log
    assert result.last(r"peak_rss_mb: +(\d+)") < 200


@pytest.mark.parametrize("spare, most", [("spare_sections", 4093), ("spare_segments", 128)])
def test_elf_counts(tmp_path, spare, most):
    for count in (most, most + 1):
        file = crafted.elf({".eh_frame": costly.eh_frame([(16, 16)])}, **{spare: count})
        (tmp_path / "file").write_bytes(file)
        result = toolchain.attempt(
            toolchain.ROOT / "build/tools/elf_facts", "rows", tmp_path / "file"
        )
        assert (result.returncode, bool(result.stdout)) == (
            (0, True) if count == most else (1, False)
        )


def impostor(lab, *arguments):
    library, program = lab.directory / "libcoreclr.so", lab.directory / "impostor"
    original = fuzz_seeds.look_alike(lab.directory)
    library.write_bytes(original.replace(b"@(#)Version 10", b"@(#)Version 07"))
    toolchain.run("gcc", "-O1", toolchain.WORKLOADS / "impostor.c", library, "-o", program)
    return lab.app(program, *arguments)


def capture_under_caps(lab, *apps):
    caps = ["prlimit", "--cpu=15", f"--data={512 << 20}"]
    pids = [word for app in apps for word in ("-p", app.pid)]
    return lab.launch(*pids, "-F", 499, binary=toolchain.RELEASE, prefix=caps).await_start()


def burn(app, seconds):
    start = app.cpu_seconds()
    wait_until(lambda: app.cpu_seconds() > start + seconds)


def test_runtime_structure_with_a_cycle(lab):
    app = impostor(lab, 9, "cycle")
    capture = capture_under_caps(lab, app)
    burn(app, 0.5)
    assert capture.stop().profile.under("[jit]") > 0.9
    (note,) = capture.notes("jit-unnamed")
    assert "is not the runtime's" in note


def test_slow_runtime_costs_only_its_own_names(lab):
    app, shop = impostor(lab, 65536, "line"), lab.shop()
    capture = capture_under_caps(lab, app, shop)
    burn(app, 0.5)
    shop.do("Burn 0.3")
    capture.stop()
    (note,) = capture.notes("jit-unnamed", text="a tenth of the time")
    assert f"{app.pid}" in note
    assert any(name.startswith("Shop.Jobs.Burn") for name in capture.profile.names())


def test_perf_map_that_claims_terabytes(lab):
    app = impostor(lab, 1, "line")
    path = Path(f"/tmp/perf-{app.pid}.map")
    try:
        path.write_text("".join(f"{i << 26:x} 4000000 Method{i}\n" for i in range(100_000)))
        capture = capture_under_caps(lab, app)
        burn(app, 0.1)
        capture.stop()
    finally:
        path.unlink()
    assert capture.notes("jit-log-skipped", text="99743 lines")
