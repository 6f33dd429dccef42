"""Go's own reader agrees with ours."""

import re
from collections import Counter

import pytest

from go_pprof import pprof
from pprof import Profile
from reports import dotprof, exact_total, folded, table
from synthetic_profiles import MadeUp
from toolchain import ENVIRONMENT, ROOT, WORKLOADS, run

UNITS = {"count": "", "nanoseconds": "ns", "bytes": "B"}


def top(type, unit, *paths):
    """The total, and each function's own value and its value with callees."""
    options = [f"-sample_index={type}", f"-unit={UNITS[unit] or 'minimum'}", "-nodefraction=0"]
    text = pprof("-top", "-symbolize=none", *options, *paths)
    rows = re.findall(r"^ *(-?\d+)\w* +\S+% +\S+% +(-?\d+)\w* +\S+%  (.*)$", text, re.M)
    own, cumulative = Counter(), Counter()
    for flat, total, name in rows:
        name = re.sub(r" \((partial-)?inline\)$", "", name)
        own[name] += int(flat)
        cumulative[name] += int(total)
    return int(re.search(r"of (\d+)\w* total", text)[1]), +own, +cumulative


def test_every_sample_type(lab):
    app = lab.shop()
    with lab.recording("-p", app.pid, "-e", "all") as capture:
        for job in [
            "Burn 1",
            "BurnAwaited 1",
            "Collect 11 2",
            "Allocate 50",
            "Throw 30 4",
            "WaitForLock Monitor 2 50",
            "LeakLarge 2 1",
            "Compact",
            "LeakLarge 1 1",
            "LeakNative 5 0 4000",
        ]:
            app.do(job)
    profile = capture.profile
    assert profile.default_type == "cpu"
    assert set(profile.types) >= {
        ("samples", "count"),
        ("cpu", "nanoseconds"),
        ("gc_triggers", "count"),
        ("induced_gcs", "count"),
        ("alloc_objects", "count"),
        ("alloc_space", "bytes"),
    }
    for type, unit in profile.types:
        total, own, _ = top(type, unit, capture.path)
        assert total == profile.total(type) == exact_total(type, capture.path) > 0
        assert total == sum(folded("--type", type, capture.path).values())
        assert own == profile.by(type, lambda sample: sample.stack[0])
    assert "Shop.Cpu.Light(int, string)" in pprof("-traces", capture.path)
    assert "Shop.Order" in pprof("-sample_index=alloc_space", "-tags", capture.path)
    assert f"GCs by reason: {profile.total('gc_triggers')}\n" in capture.summary
    assert f"estimated: {profile.total('alloc_space') / 2**20:.1f} MiB\n" in capture.summary


def test_empty_profile(lab):
    capture = lab.capture("-p", lab.start("sleep", 100).pid, "-d", 0.1)
    assert "Showing nodes accounting for 0" in pprof("-top", capture.path)


def test_units_of_labels(tmp_path):
    path = MadeUp().burn(["Main"], 1, pause=2_000_000, bytes=2048).save(tmp_path / "in")
    dotprof("report", "-o", tmp_path / "out.pb.gz", path)
    raw = pprof("-raw", tmp_path / "out.pb.gz")
    assert "pause:[2000000 nanoseconds]" in raw and "bytes:[2048 bytes]" in raw


@pytest.fixture(scope="module")
def go_profiles(tmp_path_factory):
    directory = tmp_path_factory.mktemp("go")
    env = {**ENVIRONMENT, "GOCACHE": str(ROOT / "build/go"), "CGO_ENABLED": "0"}
    run("go", "build", "-o", directory / "program", WORKLOADS / "profiles.go", env=env)
    run(directory / "program", cwd=directory)
    return directory


def types_of(path):
    header = pprof("-raw", "-symbolize=none", path).split("Samples:\n")[1].split("\n")[0]
    return re.findall(r"(\w+)/(\w+)", header)


@pytest.mark.parametrize(
    "kinds", ["cpu", "heap", "allocs", "mutex", "block", "goroutine", "heap allocs"]
)
def test_profiles_of_go(go_profiles, kinds):
    paths = [go_profiles / f"{kind}.pb.gz" for kind in kinds.split()]
    text = dotprof("report", *paths)
    assert (
        re.search(r"\n(\w+) by function", text)[1]
        in pprof("-top", *paths).split("Type: ")[1].split()[:1]
    )
    for type, unit in types_of(paths[0]):
        total, own, cumulative = top(type, unit, *paths)
        assert total > 0 and re.search(rf"^Total {type}: {total}\b", text, re.M)
        our_own, our_cumulative = Counter(), Counter()
        for stack, value in folded("--type", type, *paths).items():
            our_own[stack.split(";")[-1]] += value
            our_cumulative.update(dict.fromkeys(stack.split(";"), value))
        assert (our_own, our_cumulative) == (own, cumulative)


def test_text_rows_for_go(go_profiles):
    path = go_profiles / "cpu.pb.gz"
    _, own, cumulative = top("samples", "count", path)
    text = dotprof("report", "--type", "samples", "--top", 1000, path)
    for order, expected in [("self", own), ("total", cumulative)]:
        rows = [row.split(" ", 3) for row in table(text, f"samples by function, {order}")[1:]]
        assert {re.sub(r" \S+:\d+$", "", row[3]): int(row[0]) for row in rows} == expected
    assert "main.mix" in own


def test_go_reads_what_we_make_of_its_profile(go_profiles):
    path, copy = go_profiles / "cpu.pb.gz", go_profiles / "copy.pb.gz"
    dotprof("report", "-o", copy, path)
    assert top("cpu", "nanoseconds", copy) == top("cpu", "nanoseconds", path)
    assert Profile(copy.read_bytes()).period == 10_000_000
