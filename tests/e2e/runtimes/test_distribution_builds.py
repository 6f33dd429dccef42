"""Runtimes as distributions build them: without LTTng, and with packed relocations."""

import re
import struct

import pytest

import crafted
import toolchain
from altered_runtimes import without
from lab import MISSING
from shop import (
    ENTER,
    SWEEP,
    TRIM,
    assert_rethrows_are_counted,
    assert_shapes_are_named,
    caller,
    record,
)
from toolchain import ROOT, run

RELATIVE = 8
SHT_RELR = 19


def facts(kind, path):
    return [line.split() for line in run(ROOT / "build/tools/elf_facts", kind, path).splitlines()]


def without_lttng(library):
    return without(library, b"__tracepoints")


def pack(places):
    entries, places = [], sorted(places, reverse=True)
    while places:
        entries.append(places.pop())
        base = entries[-1] + 8
        while places and places[-1] < base + 63 * 8:
            entries.append(1)
            while places and places[-1] < base + 63 * 8:
                entries[-1] |= 2 << (places.pop() - base) // 8
            base += 63 * 8
    return crafted.u64(*entries)


def with_packed_relocations(library):
    """Its sections are as `-z pack-relative-relocs` would leave them. The plain relocations stay
    in the file, outside any section, for the loader: it goes by the dynamic table."""
    data = bytearray(library)
    table, count, names_index = struct.unpack_from("<Q12xHH", data, 40)
    headers = [list(struct.unpack_from("<IIQQQQIIQQ", data, table + 64 * i)) for i in range(count)]
    sections = crafted.sections_of(library)
    address, plain = sections[".rela.dyn"]
    rows = list(struct.iter_unpack("<QQQ", plain))
    relative = {place: to for place, kind, to in rows if kind == RELATIVE and place % 8 == 0}
    for place, target in relative.items():
        home = next(h for h in headers if h[1] != 8 and h[3] and 0 <= place - h[3] < h[5])
        struct.pack_into("<Q", data, place - home[3] + home[4], target)

    def append(contents):
        start = len(data)
        data.extend(crafted.padded(contents, 8))
        return start, len(contents)

    data.extend(bytes(-len(data) % 8))
    kept = b"".join(crafted.u64(*row) for row in rows if row[0] not in relative)
    next(h for h in headers if h[3] == address)[4:6] = append(kept)
    names = sections[".shstrtab"][1]
    headers.append(
        [len(names), SHT_RELR, 2, address + len(kept), *append(pack(relative)), 0, 0, 8, 8]
    )
    headers[names_index][4:6] = append(names + b".relr.dyn\0")
    struct.pack_into("<Q", data, 40, len(data))
    struct.pack_into("<H", data, 60, len(headers))
    return bytes(data) + b"".join(struct.pack("<IIQQQQIIQQ", *header) for header in headers)


def assert_every_event(lab, app):
    app.do("WaitForLock Monitor 1 20")
    with lab.recording("-p", app.pid, "-e", "all", "--max-overhead", "none") as capture:
        app.do("Collect 5 3")
        app.do("Throw 30 4")
        waited = int(app.do("WaitForLock Monitor 2 150"))
        orders = int(app.do("Allocate 200").split()[0])
    profile = capture.profile
    assert (
        not capture.notes(*MISSING) + capture.notes("not-traced") + capture.notes("events-limited")
    )
    assert profile.by("induced_gcs", caller) == {TRIM: 5, SWEEP: 3}
    assert [profile.by("gc_pauses", caller)[name] for name in (TRIM, SWEEP)] == [5, 3]
    assert profile.by("exceptions", lambda sample: sample.labels["type"]) == {
        "System.TimeoutException": 30,
        "Shop.RejectedException<Shop.Order>": 4,
    }
    assert profile.total("contentions", lambda s: ENTER in s.stack) == 2
    assert profile.total("delay", lambda s: ENTER in s.stack) == pytest.approx(waited, rel=0.1)
    space = profile.by("alloc_space", lambda sample: (caller(sample), sample.labels["type"]))
    assert space["Shop.Memory.MakeOrders(int)", "Shop.Order"] == pytest.approx(orders, rel=0.1)
    assert profile.by("loh_objects", caller)["Shop.Memory.MakeBuffers(int)"] == 200


@pytest.mark.parametrize("major, server", [(8, 0), (9, 1), (10, 0), (11, 1)])
def test_without_lttng(lab, major, server):
    app = lab.altered_shop(major, without_lttng, gcServer=server, gcConcurrent=0)
    assert not facts("probes", next(lab.directory.rglob("libcoreclr.so")))
    assert_every_event(lab, app)
    assert_rethrows_are_counted(lab, app)


@pytest.mark.parametrize("has_lttng", [True, False])
def test_packed_relocations(lab, has_lttng):
    def alter(library):
        return with_packed_relocations(library if has_lttng else without_lttng(library))

    app = lab.altered_shop(10, alter)
    relocations = run("readelf", "-rW", next(lab.directory.rglob("libcoreclr.so")))
    assert ".relr.dyn" in relocations and relocations.count("_RELATIVE") < 10
    assert_every_event(lab, app)
    assert_shapes_are_named(record(lab, app, "ShowShapes"))


def test_packed_relocations_equal_readelfs():
    path = "/lib/x86_64-linux-gnu/libc.so.6"
    listing = run("readelf", "-rW", path).partition("'.relr.dyn'")[2]
    theirs = {int(place, 16) for place in re.findall(r"^([0-9a-f]{16})$", listing, re.M)}
    ours = {int(place) for place, _ in facts("pointers", path)}
    assert ours == theirs and len(theirs) > 1000


def calls_in(objdump, path):
    """Each call's place and target."""
    listing = run(objdump, "-d", "--no-show-raw-insn", "-j", ".text", path)
    found = re.findall(r"^ +(\w+):\s+(?:call|jmp|bl|b)\s+([0-9a-f]+) <", listing, re.M)
    return [(int(place, 16), int(target, 16)) for place, target in found]


@pytest.mark.parametrize(
    "major, platform",
    [(11, "linux-x64")]
    + [
        pytest.param(*build, marks=pytest.mark.slow)
        for build in [(8, "linux-x64"), (9, "linux-arm64"), (11, "linux-arm64")]
    ],
)
def test_event_pipe_writers_are_called_beside_lttngs(major, platform):
    """The runtime fires an event by calling one writer and then the other."""
    path = toolchain.framework(major, platform) / "libcoreclr.so"
    lttng, event_pipe = (
        {name: int(start) for name, start in facts(kind, path)} for kind in ("probes", "writers")
    )
    assert event_pipe.keys() >= lttng.keys() - {"GCAllocationTick_V3"} and len(lttng) >= 9
    calls = calls_in("aarch64-linux-gnu-objdump" if "arm64" in platform else "objdump", path)
    names = {start: name for writers in (lttng, event_pipe) for name, start in writers.items()}
    fired = [target for _, target in calls if target in names]
    for first, second in zip(fired[::2], fired[1::2], strict=True):
        assert (first, second) == (event_pipe[names[first]], lttng[names[first]])
    assert len(fired) >= 2 * 8
