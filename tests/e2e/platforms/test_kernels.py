"""The one binary on Debian's stock kernels, capturing a whole machine."""

import base64
import json
import lzma
import math
import re
from pathlib import Path

import pytest

import toolchain
from guest import Guest, kernel
from leaks import KEEP, KEEP_LARGE, LARGE_SIZE, by_caller
from limited import figures, read_stat
from pprof import Profile
from shop import BURN, HEAVY, SHAPES, named_share
from spin import CHAIN, follows
from resources import BPFTOOL
from toolchain import ROOT, run


def check_waits(host, threads, late):
    held = host.by("caused_delay", lambda s: s.labels["waiter"].startswith("Shop.Waits.NewLock"))
    assert held[True] > 0.3e9
    assert host.total("off_cpu", lambda s: s.nearest("Shop.Locks.Debit")) > 3e9
    assert not any("bpf" in name for s in host.having("off_cpu") for name in s.stack[:2])
    stuck = {
        s.labels["thread"]: s.nearest("Shop.") for s in threads.samples if "deadlock" in s.labels
    }
    assert {thread: name.split("(")[0] for thread, name in stuck.items()} == {
        "debit": "Shop.Locks.Debit",
        "credit": "Shop.Locks.Credit",
    }
    assert (
        0.99e9
        < late.total("off_cpu", lambda s: s.labels["process"] == "sleep")
        < late.duration * 1e9
    )


def check_memory(profile, console):
    assert "static Shop.Leaks.kept > " in console
    sizes = by_caller(profile, "inuse_space")
    assert sizes[KEEP_LARGE] == 3 * LARGE_SIZE and sizes[KEEP] == pytest.approx(10e6, rel=0.4)
    assert not any("live-lost" in comment for comment in profile.comments)
    native = profile.total("resident_space", lambda s: "Shop.NativeBlocks.Keep(int)" in s.stack)
    assert native == pytest.approx(20e6, rel=0.2)


def check_throttling(profile, whole_life):
    [vitals] = profile.vitals.values()
    assert (vitals["cpu_quota_ns"], vitals["cpu_period_ns"]) == (2e7, 1e8)
    assert all(0 < part <= whole for part, whole in zip(figures(vitals), whole_life))
    throttled = profile.total("off_cpu", lambda s: s.labels.get("wait") == "throttled")
    assert throttled == pytest.approx(vitals["throttled_ns"], rel=0.3)


def check_guest(guest, machine, kernel_directory):
    module = next(kernel_directory.rglob("loop.ko*"))
    unpack = lzma.decompress if module.suffix == ".xz" else bytes
    (guest.root / "loop.ko").write_bytes(unpack(module.read_bytes()))
    console = guest.boot(machine, kernel_directory, "guest_init.sh")
    assert console.count("dotprof: wrote") == 3, console
    host, memory, threads, cgroup, late = (
        Profile(base64.b64decode(re.search(f"<{name}>(.*)</{name}>", console, re.S)[1]))
        for name in ("host", "memory", "threads", "cgroup", "late")
    )

    def count(*names):
        return host.total("samples", lambda sample: follows(sample.stack, names))

    assert host.by("induced_gcs", lambda s: s.nearest("Shop.")) == {
        "Shop.Memory.TrimCache(int)": 12
    }
    assert (
        host.by("alloc_objects", lambda s: (s.labels["type"], s.labels["heap"]))["byte[]", "loh"]
        == 3
    )
    large = host.by("loh_objects", lambda s: (s.labels["type"], s.labels["heap"]))
    assert (large["int[]", "loh"], large["long[]", "poh"]) == (4, 2)
    assert {heap for _, heap in large} == {"loh", "poh"}
    assert host.by("gc_pauses", lambda s: s.labels.get("reason"))["induced"] == 12
    assert host.by("exceptions", lambda s: s.nearest("Shop."))["Shop.Faults.TimeOut(int)"] == 4
    for type in ("delay", "off_cpu"):
        assert host.total(type, lambda s: s.nearest("Shop.Waits.Enter")) > 0.3e9
    assert SHAPES - host.names() == set(), "\n".join(host.comments)
    assert named_share(host) > 0.99
    assert count(HEAVY, BURN, "Shop.Program.Main(string[])") > 0.95 * count(HEAVY) > 50
    assert (
        host.total("samples", lambda s: s.labels["process"] == "Shop" and "[truncated]" in s.stack)
        < 0.02 * count(BURN) + 20
    )

    inner, outer = (f"Shop.Awaited.{name}Async() [async]" for name in ("Inner", "Outer"))
    awaited = host.total("samples", lambda sample: sample.stack[-2:] == [inner, outer])
    assert awaited > 0.5 * count(inner) > 25

    assert count(*CHAIN, "_start") > 100
    assert count("burn", "compare", "qsort_r", "main", "_start") > 100
    assert count("burn", "handle", "main", "_start") > 100
    assert count("clock_gettime", "read_clock", "main", "_start") > 100
    assert count("vfs_read", "read_zeros", "_start") > 100
    assert count("loop_process_work", "kthread") > 0
    assert count("do_idle") == 0

    assert cgroup.under("compare") > 0.9
    assert len({sample.labels["pid"] for sample in cgroup.samples}) == 1
    check_waits(host, threads, late)
    check_memory(memory, console)
    check_throttling(cgroup, read_stat(re.search("<stat>(.*)</stat>", console, re.S)[1]))
    return console


def call_depth(listing):
    """In frames. A function runs from its first instruction to that of the next."""
    calls = [
        (int(at), int(at) + 1 + int(to)) for at, to in re.findall(r"(\d+): .* pc(\S+)", listing)
    ]
    starts = sorted({0, *(callee for _, callee in calls)})

    def depth(start):
        end = next((each for each in starts if each > start), math.inf)
        return 1 + max((depth(callee) for at, callee in calls if start <= at < end), default=0)

    return depth(0)


def check_room_to_grow(console):
    """The verifier allows 8 frames and a million instructions, and its work delays each start."""
    programs = {
        re.search(r" name (\w+)", text)[1]: (
            call_depth(text),
            int(re.search(r"verified_insns:\s+(\d+)", text)[1]),
        )
        for text in re.findall("<program>(.*?)</program>", console, re.S)
    }
    print(programs)
    [resume] = [name for name in programs if name.startswith("on_resume")]
    for name in ("on_cpu_timer", "on_page_fault", "on_runtime_event", "on_waking", resume):
        depth, instructions = programs[name]
        assert 3 <= depth <= 7 and instructions < 100_000, programs


@pytest.mark.parametrize("series", ["6.1", pytest.param("6.12", marks=pytest.mark.slow)])
def test_x86(lab, series):
    shop = toolchain.published("self-contained", "SelfContained=true")
    guest = Guest(lab.directory)
    guest.add(Path("/bin/busybox"), "bin/busybox")
    guest.add(toolchain.RELEASE, "dotprof")
    guest.add(toolchain.native(), "spin")
    guest.add(shop, "shop")
    guest.add_libraries_of(toolchain.RELEASE, shop / "Shop", shop / "libcoreclr.so", BPFTOOL)
    guest.add(Path(BPFTOOL), "bpftool")
    check_room_to_grow(check_guest(guest, "x86", kernel(series)))


@pytest.mark.slow
@pytest.mark.alone
def test_a_narrow_capture_on_many_cpus(lab):
    guest = Guest(lab.directory)
    guest.add(Path("/bin/busybox"), "bin/busybox")
    guest.add(toolchain.RELEASE, "dotprof")
    guest.add(toolchain.native(), "spin")
    guest.add(Path(BPFTOOL), "bpftool")
    guest.add_libraries_of(toolchain.RELEASE, BPFTOOL)
    console = guest.boot("x86", kernel("6.1"), "many_cpus_init.sh", cpus=32)

    def part(name):
        return re.search(f"<{name}>(.*)</{name}>", console, re.S)[1]

    def rings(name):
        places = re.findall(r"^(\w+)-(\w+)", part(name), re.M)
        return sorted((int(end, 16) - int(start, 16)) >> 10 for start, end in places)

    assert "dotprof has found it" in console
    assert rings("before") == [36] * 32
    assert rings("after") == [36] * 31 + [132]
    [scratches] = [each for each in json.loads(part("maps")) if each.get("name") == "scratches"]
    assert scratches["type"] == "array" and scratches["bytes_memlock"] < (32 * 29 + 360) << 10
    profile = Profile(base64.b64decode(part("spin")))
    assert profile.total("samples", lambda s: follows(s.stack, ["compare", "qsort_r"])) > 10
    assert any("reports of new processes" in comment for comment in profile.comments)


@pytest.mark.slow
@pytest.mark.alone  # under load, emulated look-ups use up their limit of CPU time
@pytest.mark.parametrize("major", [10, 11])
def test_arm64(lab, major):
    run(ROOT / "scripts/build-arm64", "busybox-static", "libstdc++6", "linux-image-cloud-arm64")
    sysroot = ROOT / "build/arm64/sysroot"
    guest = Guest(lab.directory)
    guest.add(sysroot / "bin/busybox", "bin/busybox")
    guest.add(sysroot / "lib/ld-linux-aarch64.so.1", "lib/ld-linux-aarch64.so.1")
    for library in filter(Path.is_file, sysroot.glob("**/lib/aarch64-linux-gnu/lib*.so.*")):
        guest.add(library, f"lib/{library.name}")
    guest.add(ROOT / "build/arm64/dotprof", "dotprof")
    properties = ["SelfContained=true", *toolchain.for_runtime(major)]
    guest.add(toolchain.published(f"arm64-{major}", *properties, platform="linux-arm64"), "shop")
    run(
        "aarch64-linux-gnu-gcc",
        f"--sysroot={sysroot}",
        "-O2",
        "-fomit-frame-pointer",
        toolchain.WORKLOADS / "spin.c",
        "-o",
        guest.root / "spin",
    )
    check_guest(guest, "arm64", sysroot)
