"""Processes on musl, which has neither unwind tables nor frame pointers."""

import base64
import re

import pytest

import musl
from guest import Guest
from pprof import Profile
from shop import (
    SHAPES,
    assert_faults_are_charged,
    assert_new_threads_are_whole,
    named_share,
    record,
)

MAJORS = [10, 11]
USE_ALL = "Shop.Libc.UseAll(double)"
BUSY_PARTS = ["Allocate", "Copy", "Read", "Sort"]


def libc_part(sample):
    """Which of UseAll's callees the stack goes through, or None."""
    if USE_ALL not in sample.stack:
        return None
    callees = sample.stack[: sample.stack.index(USE_ALL)]
    own = [name for name in callees if name.startswith("Shop.Libc.")]
    return own[-1].removeprefix("Shop.Libc.").partition("(")[0] if own else None


def is_in_libc(sample):
    return any("libc.so" in frame.mapping for frame in sample.frames[:-4])


def is_whole(sample):
    """A thread starts in clone, and the first one in the program, which calls libc's start."""
    files = [frame.mapping.rpartition("/")[2] for frame in sample.frames[-2:]]
    return "[truncated]" not in sample.stack and files in (
        ["libc.so", "libc.so"],
        ["libc.so", sample.labels["process"]],
    )


def assert_libc_keeps_its_callers(profile):
    """For the job `UseLibc SECONDS`, with cpu and offcpu."""
    assert profile.share(is_whole) >= 0.995
    assert profile.total("off_cpu", is_whole) >= 0.995 * profile.total("off_cpu")
    parts = profile.by("samples", lambda s: is_in_libc(s) and libc_part(s))
    assert all(parts[part] > 50 for part in BUSY_PARTS), parts

    def callers(type, leaf):
        """Of each stack under UseAll that has this function."""
        return set(profile.by(type, lambda s: leaf(s) and USE_ALL in s.stack and libc_part(s)))

    compare = "Shop.Libc.Compare(int*, int*)"
    assert callers("samples", lambda s: compare in s.stack) == {False, "Sort"}
    assert callers("samples", lambda s: "read_zero" in s.stack) == {False, "Read"}
    assert all("qsort_r" in s.stack for s in profile.samples if compare in s.stack)
    # Time in libc that a skipped frame would give to UseAll itself.
    assert parts[None] < 0.05 * sum(parts[part] for part in BUSY_PARTS), parts


@pytest.mark.parametrize("major", MAJORS)
@pytest.mark.parametrize("tiered", [1, 0], ids=["tiered", "optimized"])
def test_stacks_cross_libc(lab, major, tiered):
    app = musl.shop(lab, major, TieredCompilation=tiered)
    app.do("UseLibc 0.01")
    profile = record(lab, app, "UseLibc 0.5", options=["-e", "offcpu"]).profile
    assert_libc_keeps_its_callers(profile)
    slept = profile.total("off_cpu", lambda s: is_in_libc(s) and libc_part(s) == "Sleep")
    assert 0.4e9 < slept < 1e9


def test_new_threads(lab):
    assert_new_threads_are_whole(lab, musl.shop(lab, MAJORS[-1]))


@pytest.mark.parametrize("major", MAJORS)
def test_events_and_names(lab, major):
    jobs = ["UseLibraries", "ShowShapes", "Collect 5 3", "AllocateLarge 2", "Throw 4 0", "Fault 3"]
    jobs += ["WaitForLock Monitor 1 300", "Spawn 20", "CollectLargeHeap 0.5 2"]
    # Only a physical stack of async code goes back to its thread's start.
    options = ["-e", "all", "--max-overhead", "none", "--stacks", "physical"]
    profile = record(lab, musl.shop(lab, major), *jobs, options=options).profile
    assert profile.share(is_whole) >= 0.995
    assert SHAPES - profile.names() == set()
    assert named_share(profile) >= 0.99

    induced = profile.by("induced_gcs", lambda s: s.nearest("Shop."))
    assert (induced["Shop.Memory.TrimCache(int)"], induced["Shop.Memory.Sweep(int)"]) == (5, 3)
    assert profile.total("gc_pauses") >= profile.total("induced_gcs")
    large = profile.by("loh_objects", lambda s: (s.labels["type"], s.nearest("Shop.")))
    assert large["int[]", "Shop.Large.Tables()"] == 4
    assert profile.total("alloc_space", lambda s: s.labels.get("type") == "Shop.Order") > 1e6
    thrown = profile.by("exceptions", lambda s: s.nearest("Shop."))
    assert thrown["Shop.Faults.TimeOut(int)"] == 4
    assert_faults_are_charged(profile, 3)
    assert profile.total("delay", lambda s: s.nearest("Shop.Waits.Enter")) > 0.1e9
    in_vfork = profile.by(
        "off_cpu", lambda s: "sys_vfork" in " ".join(s.stack) and s.nearest("Shop.")
    )
    assert in_vfork.keys() == {False, "Shop.Jobs.Spawn(int)"}
    for type in ("induced_gcs", "loh_objects", "exceptions", "contentions"):
        assert profile.total(type, is_whole) == profile.total(type)


# So that the program is no easier to unwind than musl.
BARE = ["-fomit-frame-pointer", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
CALLERS = {"compare": "sort", "vfprintf": "format", "handle": "interrupt", "nanosleep": "nap"}


def assert_native_stacks(profile, frames_below_main):
    """For libc_user.c. musl's functions at the start of a thread have no names, so count them."""

    def start_of(sample):
        below = sample.stack[sample.stack.index("use_all") + 1 :]
        return "[truncated]" not in below and (below[0] == "main", len(below))

    def part_of(sample):
        above = sample.stack[: sample.stack.index("use_all")]
        return (
            above[-1] if above and "kernel" not in sample.frames[len(above) - 1].mapping else None
        )

    for type in ("samples", "off_cpu"):
        starts = profile.by(type, lambda s: "use_all" in s.stack and start_of(s))
        first, other = starts[True, 1 + frames_below_main], starts[False, 2]
        assert first and other and first + other >= 0.995 * starts.total(), starts
    samples = [sample for sample in profile.samples if "use_all" in sample.stack]
    assert {part_of(sample) for sample in samples} - {None} == {"allocate", *CALLERS.values()}
    for function, caller in CALLERS.items():
        assert {part_of(sample) for sample in samples if function in sample.stack} == {caller}


@pytest.mark.parametrize("linking", ["pie", "static"])
def test_native_program(lab, linking):
    app = lab.app(musl.compiled(f"libc_user-{linking}", "libc_user.c", f"-{linking}", *BARE))
    options = ["-F", 4999, "-e", "cpu,offcpu", "-d", 1]
    assert_native_stacks(lab.capture("-p", app.pid, *options).profile, frames_below_main=2)


@pytest.mark.slow
def test_arm64(lab):
    guest = Guest(lab.directory)
    musl.add_arm64_program(guest, "libc_user.c", *BARE)
    console = guest.boot("arm64", musl.ARM64_ROOT, "musl_init.sh")
    assert "dotprof: wrote" in console, console
    encoded = re.search("<musl>(.*)</musl>", console, re.S)[1]
    assert_native_stacks(Profile(base64.b64decode(encoded)), frames_below_main=1)
