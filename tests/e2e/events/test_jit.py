"""The label `compiling`."""

import re

import matrix
import toolchain
from reports import table
from toolchain import RUNTIMES


def method_of(sample):
    return sample.labels.get("compiling", "")


def is_in_jit(sample):
    return "runtime: JIT" in sample.stack


@matrix.runtimes(RUNTIMES, in_ci=[8, 11])
def test_time_by_method(lab, major):
    app = lab.shop(major)
    app.do("Compile 1")
    with lab.recording("-p", app.pid, "-e", "jit") as capture:
        app.do("Compile 20")
        app.do("TierUp 20")
    profile = capture.profile
    assert [name for name, _ in profile.types] == ["samples", "cpu"]
    assert profile.period == 10**9 // 999
    assert profile.total("samples", method_of) >= 0.95 * profile.total("samples", is_in_jit)
    for sample in profile.samples:
        assert not method_of(sample) or is_in_jit(sample) or "[truncated]" in sample.stack
    # Each kind is compiled under a caller of its own, so a stale name would show.
    callers = profile.by(
        "samples", lambda s: (method_of(s)[:5], s.nearest("Shop.Compilations.Compile"))
    )
    heavy, light = (f"Shop.Compilations.Compile{kind}(int)" for kind in ("Heavy", "Light"))
    assert {key for key in callers if key[0] in ("Heavy", "Light")} == {
        ("Heavy", heavy),
        ("Light", light),
    }
    names = {method_of(sample) for sample in profile.samples}
    assert len(names & {f"Heavy{i}(long) [dynamic]" for i in range(20)}) >= 18
    assert re.search(r"% Heavy\d+\(long\)", table(capture.summary, "JIT time that")[1])
    background = "".join(table(capture.summary, "JIT time in the background"))
    assert re.search(r"Hot\d+\.Run\(long\)", background) and "[dynamic]" not in background


def test_start_up_beyond_the_cost_limit(lab):
    """What the probe has told holds while it is off."""
    command = [
        toolchain.host(10),
        toolchain.built("Shop"),
        "Burn 0.2",
        "UseLibraries",
        "Compile 20",
    ]
    capture = lab.capture("-e", "jit", "--max-overhead", 0.01, "--", *command)
    names = {method_of(sample) for sample in capture.profile.samples}
    assert len(names & {f"Heavy{i}(long) [dynamic]" for i in range(20)}) >= 18
    assert not capture.notes("estimated", "events-missing")


def test_no_label_unless_asked_for(lab):
    profile = lab.record_job(lab.shop(), "Compile 5", "-e", "cpu,gc", "-F", 999).profile
    assert profile.total("samples", is_in_jit) and not profile.total("samples", method_of)
