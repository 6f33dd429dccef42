"""The lines of a hot method's own time, at every tier."""

import shutil

import pytest

import matrix
import toolchain
from shop import record
from source_lines import marked

NO_TIER_UP = {"TC_CallCountingDelayMs": "FFFFF"}
# The steps of each loop, and the settings. A loop is replaced on the stack after 50,000 steps.
TIERS = {
    "tier0": (500, NO_TIER_UP),
    "osr": (3_000_000, NO_TIER_UP),
    "tier1": (500, {"TC_CallCountingDelayMs": 0}),
    "optimized": (5000, {"TieredCompilation": 0}),
    "precompiled": (5000, NO_TIER_UP),
}
EVERY = [(major, tier) for major in (8, 10, 11) for tier in TIERS]
IN_CI = [(8, "tier1"), (10, "osr"), (10, "tier0"), (11, "precompiled"), (11, "optimized")]
LOOPS = ["HashAsync", "TotalAsync", "DrawAsync"]


def start(lab, major, tier):
    program = toolchain.built("Shop")
    if tier == "precompiled":
        program = shutil.copytree(program.parent, lab.directory / "app") / "Shop.dll"
        toolchain.crossgen(major, toolchain.built("Shop"), "-O", "-o", program)
    return lab.app(toolchain.host(major), program, **TIERS[tier][1])


@pytest.mark.parametrize("major, tier", matrix.cells(EVERY, IN_CI))
def test_own_time_has_lines(lab, major, tier):
    app = start(lab, major, tier)
    app.do(f"RunHotLines {TIERS[tier][0]} 0.3")
    capture = record(lab, app, f"RunHotLines {TIERS[tier][0]} 0.8")
    leaves = capture.profile.by("samples", lambda sample: sample.frames[0])
    own = {frame: count for frame, count in leaves.items() if frame.mapping.endswith("Shop.dll")}
    assert sum(count for frame, count in own.items() if frame.line) >= 0.99 * sum(own.values())
    for loop in LOOPS:
        body = marked(loop, "Shop/HotLines.cs")[1]
        lines = [
            frame.line
            for frame, count in own.items()
            if frame.name == f"Shop.HotLines.{loop}() [async]"
            for _ in range(count)
        ]
        assert lines.count(body) > len(lines) / 2, (loop, lines)
    if tier == "optimized":
        assert "Shop.HotLines.Mix(int) is likely to hold inlined methods" in capture.summary
    assert "HashAsync() [async] is likely" not in capture.summary
    assert tier != "tier0" or "inlined" not in capture.summary


def test_a_method_that_only_starts_a_state_machine_has_its_first_line(lab):
    frames = record(lab, lab.shop(), "RunHotLines 5000 0.2").profile.frames()
    lines = {frame.line for frame in frames if frame.name == "Shop.HotLines.HashAsync(int)"}
    assert lines == {marked("first of HashAsync", "Shop/HotLines.cs")[1]}
