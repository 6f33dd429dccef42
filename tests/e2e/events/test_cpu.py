"""CPU samples of managed code: shares, totals, labels and depth."""

import pytest

import matrix
import toolchain
from shop import BURN, HEAVY, LIGHT
from toolchain import RUNTIMES


@matrix.runtimes(RUNTIMES, in_ci=(6, 8, 11))
def test_three_to_one(lab, major):
    app = lab.shop(major)
    app.do("Burn 0.3")
    profile = lab.record_job(app, "Burn 4", "-F", 1999, "-e", "cpu").profile.of_main_thread()
    assert profile.under(HEAVY) == pytest.approx(0.75, abs=0.03)
    assert profile.under(LIGHT) == pytest.approx(0.25, abs=0.03)
    assert profile.share(lambda sample: sample.stack[0] == "Shop.Cpu.Spin(int)") > 0.95
    assert profile.under("[truncated]") < 0.005


def test_total_is_the_kernels_cpu_time(lab):
    app = lab.shop()
    with lab.recording("-p", app.pid, "-F", 499) as capture:
        before = app.cpu_seconds()
        app.do("Burn 3")
        spent = app.cpu_seconds() - before
    profile = capture.profile
    assert profile.total("cpu") / 1e9 == pytest.approx(spent, rel=0.1)
    assert profile.period == 10**9 // 499
    assert profile.total("cpu") == profile.total("samples") * profile.period


def test_labels_and_spelling(lab):
    app = lab.shop()
    profile = lab.record_job(app, "Burn 1").profile
    sample = next(sample for sample in profile.samples if LIGHT in sample.stack)
    assert sample.labels["pid"] == app.pid
    assert (sample.labels["process"], sample.labels["thread"]) == ("Shop", "dotnet")
    frame = sample.frames[sample.stack.index(LIGHT)]
    assert frame.mapping == "Shop.dll"
    assert "Shop.Cpu::Light(" in frame.system_name


@pytest.mark.parametrize("depth, is_whole", [(450, True), (700, False)])
def test_deep_stacks(lab, depth, is_whole):
    app = lab.shop()
    profile = lab.record_job(app, f"Recurse {depth} 1").profile
    samples = [sample for sample in profile.samples if sample.stack[0] == "Shop.Cpu.Spin(int)"]
    assert samples
    for sample in samples:
        if is_whole:
            assert sample.stack.count("Shop.Cpu.Descend(int, double)") == depth
            assert "Shop.Program.Main(string[])" in sample.stack
        else:
            assert len(sample.stack) == 512 + 1
        assert (sample.stack[-1] != "[truncated]") == is_whole


@pytest.mark.parametrize("major", [7, 8, 9, 10, 11])
def test_on_stack_replacement_keeps_the_caller(lab, major):
    """Tiering up is put off, so every call of Spin starts in Tier-0 code and ends in OSR code."""
    app = lab.shop(major, PerfMapEnabled=3, TC_CallCounting=0)
    profile = lab.record_job(app, "Burn 1", "-F", 999).profile
    app.process.stdin.close()  # .NET 11 writes the end of its map only as it exits
    app.process.wait(30)
    assert "Spin(int32)[OptimizedTier1OSR]" in next(lab.directory.glob("perf-*.map")).read_text()
    stacks = profile.by("samples", lambda sample: tuple(sample.stack[:4]))
    spinning = {stack for stack in stacks if stack[0] == "Shop.Cpu.Spin(int)"}
    assert {stack[1:3] for stack in spinning} == {(HEAVY, BURN), (LIGHT, BURN)}
    assert BURN not in {stack[3] for stack in spinning}


def test_kernel_frame_without_a_name_hides_its_address():
    """It would tell any reader of a profile where the kernel's code lies."""
    tool = toolchain.ROOT / "build/tools/kernel_frame"
    assert toolchain.run(tool, "ffffffffffff1230") == "[kernel] 0\n"
