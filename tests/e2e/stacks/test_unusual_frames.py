"""Frames that no call has made: hardware exceptions, OSR, vfork, new threads and uprobes."""

import pytest

from altered_runtimes import shop_with_stepped_probes
from shop import assert_faults_are_charged, assert_new_threads_are_whole, own_methods, record
from toolchain import RUNTIMES

LOOPS = ["Leaf", "Calling", "Large", "Endless"]


@pytest.mark.parametrize("major", RUNTIMES)
@pytest.mark.parametrize("tiered", [1, 0], ids=["tiered", "optimized"])
def test_hardware_exceptions(lab, major, tiered):
    app = lab.shop(major, TieredCompilation=tiered)
    options = ["-e", "exceptions", "--max-overhead", "none"]
    profile = record(lab, app, "Fault 3", "FaultAndRecover 20000000", options=options).profile
    assert_faults_are_charged(profile, 3)

    # From .NET 10, a catch block's stack also has the frames that threw.
    recovering = [
        sample for sample in profile.having("samples") if "Recover" in own_methods(sample)
    ]
    assert sum(sample.values["samples"] for sample in recovering) > 20
    for sample in recovering:
        methods = own_methods(sample)
        assert methods[methods.index("Recover") + 1] == "MakeEach"
        assert methods[-4] == "MakeEach" and methods[-2:] == ("Run", "Main")
        assert "[truncated]" not in sample.stack


@pytest.mark.slow
@pytest.mark.parametrize("major", [8, 10, 11])
def test_fault_in_a_stub_at_the_end_of_its_page(lab, major):
    """About one stub in 3,000 ends where its page does, with the next page not mapped yet."""
    options = ["-e", "exceptions", "--max-overhead", "none"]
    profile = record(lab, lab.shop(major), "FaultInNewStubs 4000", options=options).profile
    assert profile.by("exceptions", lambda s: own_methods(s)[:2]) == {("Lift", "Drop"): 4000}


def assert_loops_keep_their_callers(profile):
    """For the job `Loop SECONDS`."""
    for loop in LOOPS:
        name = f"Shop.Loops.{loop}(int)"
        callers = profile.by(
            "samples", lambda s: name in s.stack and tuple(s.stack[s.stack.index(name) + 1 :][:2])
        )
        callers.pop(False, None)
        assert set(callers) == {(f"Shop.Loops.To{loop}(int)", "Shop.Loops.RunEach(int)")}


@pytest.mark.parametrize("major", [major for major in RUNTIMES if major >= 7])
def test_replaced_frames_of_every_shape(lab, major):
    """Tiering up is put off, so every call starts in Tier-0 code and ends in OSR code."""
    app = lab.shop(major, PerfMapEnabled=3, TC_CallCounting=0)
    app.do("Loop 0.01")
    rows = next(lab.directory.glob("perf-*.map")).read_text()
    assert all(f"::{loop}(int32)[OptimizedTier1OSR]" in rows for loop in LOOPS)
    assert_loops_keep_their_callers(record(lab, app, "Loop 0.5").profile)


def assert_vfork_keeps_its_caller(profile):
    """For the job `Spawn COUNT`."""
    waits = profile.by("off_cpu", lambda s: "vfork" in s.stack and "Spawn" in own_methods(s))
    assert waits[True] and not profile.total(
        "off_cpu", lambda s: "vfork" in s.stack and "[truncated]" in s.stack
    )


def test_vfork(lab):
    capture = lab.record_job(lab.shop(), "Spawn 20", "-e", "offcpu")
    assert_vfork_keeps_its_caller(capture.profile)


def test_new_threads(lab):
    assert_new_threads_are_whole(lab, lab.shop())


def test_samples_inside_a_uprobe(lab):
    """The kernel has the probed function's pc a byte too far, until it has seen to the trap."""
    options = ["-F", 4999, "-e", "gc", "--max-overhead", "none"]
    profile = record(lab, lab.shop(gcConcurrent=0), "Storm gc 2", options=options).profile
    callers = profile.by(
        "samples", lambda s: "asm_exc_int3" in s.stack and s.nearest("Shop.") or None
    )
    assert callers.keys() == {None, "Shop.Memory.Sweep(int)"}
    assert callers["Shop.Memory.Sweep(int)"] > 50
    assert not profile.total("samples", lambda s: "[hijacked]" in s.stack)


def test_samples_while_a_uprobe_is_stepped(lab):
    """The kernel runs a probed instruction that it cannot emulate on a page of its own."""
    options = ["-F", 4999, "-e", "gc", "--max-overhead", "none"]
    app = shop_with_stepped_probes(lab, 11, gcConcurrent=0)
    profile = record(lab, app, "Storm gc 2", options=options).profile
    stepped = [s for s in profile.samples if "asm_exc_debug" in s.stack and s.values["samples"]]
    assert sum(sample.values["samples"] for sample in stepped) > 5
    for sample in stepped:
        leaf = sample.frames[sample.stack.index("asm_exc_debug") + 1]
        assert leaf.mapping.endswith("/libcoreclr.so"), sample.stack
        assert sample.nearest("Shop.") == "Shop.Memory.Sweep(int)", sample.stack
        assert "[truncated]" not in sample.stack
