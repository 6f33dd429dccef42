"""Names inside a stripped CoreCLR, from its own tables."""

import re

import pytest

import fuzz_seeds
import matrix
import toolchain
from reports import table
from shop import DEPLOYMENTS, record
from toolchain import RUNTIMES

HELP = "CORINFO_HELP_"
LOOPS = {"allocate": "Allocate", "throw": "Throw", "lock": "Lock", "collect": "Collect"}
# As the runtime's source has them. From .NET 11 a lock is managed code, which spins in the runtime.
COLLECT = {6: "GC._Collect", 7: "GCInterface_Collect"}
CONTENDED = {6: "Monitor.ReliableEnter", 10: "Monitor_Enter_Slowpath", 11: "ThreadNative_SpinWait"}


def since(names, major):
    return names[max(first for first in names if first <= major)]


def entries(*files):
    rows = toolchain.run(toolchain.ROOT / "build/tools/elf_facts", "entries", *files)
    return [row.split(" ", 2)[2] for row in rows.splitlines()]


def entry_of(sample):
    """The runtime's first frame below the nearest managed one; or None."""
    entry = None
    for frame in sample.frames:
        if frame.is_managed:
            return entry
        if frame.mapping.endswith("libclrjit.so"):
            return None
        if frame.mapping.endswith("libcoreclr.so"):
            entry = frame.name


@matrix.runtimes(RUNTIMES, in_ci=[8, 10, 11])
def test_loops_have_named_entries(lab, major):
    app = lab.shop(major, TieredCompilation=0)
    app.do(f"WorkInRuntime {','.join(LOOPS)} 0.02")  # compiling is no part of the loops
    capture = record(lab, app, f"WorkInRuntime {','.join(LOOPS)} 0.5")
    seen = {}
    for kind, method in LOOPS.items():
        loop = f"Shop.RuntimeWork.{method}("
        counts = capture.profile.by("samples", lambda s: s.nearest(loop) and entry_of(s))
        del counts[None]
        seen[kind] = {name.removeprefix("runtime: ") for name in counts}
        assert counts["[libcoreclr.so]"] <= 0.05 * counts.total(), (kind, counts)
    assert since(COLLECT, major) in seen["collect"]
    assert since(CONTENDED, major) in seen["lock"]
    assert {HELP + "THROW", HELP + "RETHROW", HELP + "NEWARR_1_*"} <= seen["throw"] | seen[
        "allocate"
    ]
    assert not any("THROW" in name or "Monitor" in name for name in seen["allocate"])
    assert "[libcoreclr.so]" not in "".join(table(capture.summary, "CPU by function")[1:4])


@pytest.mark.parametrize(
    "major, platform",
    [(major, "linux-x64") for major in RUNTIMES]
    + [(10, "linux-musl-x64"), (6, "linux-arm64"), (10, "linux-arm64"), (11, "linux-arm64")],
)
def test_tables_of_each_build(major, platform):
    shared = toolchain.framework(major, platform)
    names = entries(shared / "libcoreclr.so", shared / "libclrjit.so")
    helpers = {HELP + name for name in ("THROW", "RETHROW", "NEW*", "NEWARR_1_VC")}
    assert {since(COLLECT, major), since(CONTENDED, major), *helpers} <= set(names)
    assert "String.FastAllocateString" in names and len(names) > 550
    assert entries(shared / "libclrjit.so") == ["JIT"]


@pytest.mark.parametrize("jit", [None, 11])
def test_helpers_need_the_jit_of_the_same_build(jit):
    other = [toolchain.framework(jit) / "libclrjit.so"] if jit else []
    names = entries(toolchain.framework(10) / "libcoreclr.so", *other)
    assert "GCInterface_Collect" in names and not any(HELP in name for name in names)


def test_a_shared_function_has_all_its_names_or_none(tmp_path):
    (tmp_path / "host").write_bytes(fuzz_seeds.look_alike_tables(tmp_path))
    assert sorted(entries(tmp_path / "host")) == [
        *(HELP + name for name in ["NEW*", "NEWARR_1_*", "NEWSFAST", "NEWSFAST", "THROW"]),
        *["GCInterface_Collect", "JIT", "Monitor.Enter", "String.FastAllocateString"],
        "Thread_Poll or Monitor.Pulse",
    ]


def test_single_file_host(lab):
    program = toolchain.published("single", *DEPLOYMENTS["single"]) / "Shop"
    jobs = ["Compile 5", "WorkInRuntime throw 0.2"]
    capture = record(lab, lab.app(program), *jobs, options=["-e", "jit"])
    compiling = capture.profile.by(
        "samples", lambda s: s.nearest("Shop.Compilations.Compile") and "runtime: JIT" in s.stack
    )
    assert compiling[True] > 5 * compiling[False]
    assert f"runtime: {HELP}THROW" in capture.profile.names()
    assert float(re.search(r"([\d.]+)%  JIT", capture.summary)[1]) > 5
    assert "Heavy" in "".join(table(capture.summary, "JIT time that"))
