"""The label `time`, --from and --to, and the bursts and pauses of the text."""

import gzip
import time
from pathlib import Path

import pytest

import toolchain
from go_pprof import pprof as go_pprof
from pprof import Profile, read_message
from reports import as_json, dotprof, exact_total, folded, refusal, rows, table
from serving import fetch, serve
from synthetic_profiles import CPU, SECOND, MadeUp, field

STEP, MS = SECOND // 10, 10**6
RELEASED = Path(__file__).with_name("version-1.pb.gz")
TYPES = [*CPU, "gc_pauses/count", "gc_pause/nanoseconds", "inuse_space/bytes"]


def made(start=0):
    """It starts at 22:13:20 UTC. `Burst` has the CPU from 3 s to 3.8 s."""
    profile = MadeUp(TYPES, start=start, default="cpu").timeline()
    for step in range(100):
        profile.burn(["Main", "Steady"], 1, time=step * STEP)
    for step in range(30, 38):
        profile.burn(["Main", ("Shop.Burst()", "Shop.dll", "Jobs.cs", 5)], 10, time=step * STEP)
    pause = {"pause": 90 * MS, "reason": "alloc_small", "time": 70 * STEP}
    profile.add(["Main", "Innocent"], gc_pauses=1, gc_pause=90 * MS, **pause)
    return profile.add(["Main"], inuse_space=4096).vitals(pool_threads=2)


@pytest.fixture
def path(tmp_path):
    return made().save(tmp_path / "timed")


def test_the_text_says_when(path):
    assert table(dotprof("report", path), "Bursts") == [
        "Bursts and long pauses: in steps of 100 ms",
        "3.0 s 22:13:23.000 CPU burst for 800 ms: 1.1 cores, usually 0.1 Shop.Burst() Jobs.cs:5",
        "7.0 s 22:13:27.000 GC pause of 90.0 ms alloc_small",
    ]
    document = as_json(path)
    assert [each["rule"] for each in document["findings"]] == ["burst"]
    assert [(r["from_ns"], r["to_ns"]) for r in rows(document, "times")][0] == (
        30 * STEP,
        38 * STEP,
    )


@pytest.mark.parametrize(
    "start",
    [
        *["3s", "3", "3000 ms", "+3.0s", "2.97", "-7s", " 3S "],
        *["22:13:23", "22:13:23.000", "22:13:23,0", "22:13:23Z", "22:13:23 UTC", "00:13:23+02:00"],
        *["2023-11-14T22:13:23Z", "2023-11-14t22:13:23.0z", "2023-11-14 22:13:23 UTC"],
        *["2023-11-15T03:43:23+05:30", "2023-11-14T17:13:23-0500", "2023-11-14 22:13:23"],
    ],
)
def test_spellings(path, start):
    assert exact_total("samples", f"--from={start}", "--to", "3.5s", path) == 55


def test_a_local_time_of_day(path):
    local = {**toolchain.ENVIRONMENT, "TZ": "XYZ-2"}
    for start in ("00:13:23", "22:13:23"):
        text = toolchain.run(toolchain.SANITIZED, "report", "--from", start, path, env=local)
        assert text.startswith("Profile of 7.00 s, from 2023-11-14 22:13:23 UTC\nOnly --from")


def test_ranges(path, tmp_path):
    assert exact_total("samples", "--from", 0, "--to", "1h", path) == 180
    assert exact_total("inuse_space", "--from", "0s", path) == 4096
    assert exact_total("samples", "--from", "3.01", "--to", "3.02", path) == 11
    text = dotprof("report", "--to", "2s", path)
    assert "Burst" not in text and "have no timeline, and are left out" in text
    dotprof("report", "--from", 3, "--to", 4, "-o", tmp_path / "part.pb.gz", path)
    part = Profile((tmp_path / "part.pb.gz").read_bytes())
    assert {sample.labels["time"] for sample in part.timed} == set(range(0, SECOND, STEP))
    assert (part.duration, part.total("samples")) == (1, 90) and "Innocent" not in part.strings
    assert "All changes" not in dotprof("diff", "--to", 2, path, tmp_path / "part.pb.gz")


def test_mistakes(path):
    for text in ["soon", "25:00", "2023-02-30T01:00:00Z", "12:03 PM", "3x"]:
        assert "use a time such as 3s" in refusal("report", "--from", text, path, status=2)
    assert "it covers 10.0 s from 2023-11-14T22:13:20.000Z" in refusal("report", "--from", 11, path)
    assert "which is no later" in refusal("report", "--from", 5, "--to", 4, path)
    assert "bad --resolution" in refusal("--resolution", "1ms", status=2)


def test_merged_files(path, tmp_path):
    later = made(start=60).save(tmp_path / "later")
    for files in ([path, later], [later, path]):
        assert exact_total("samples", "--from", 63, "--to", 64, *files) == 90
        assert dotprof("report", "--from", 5, "--to", 61, *files).startswith("Profile of 6.00 s")
    dotprof("report", "-o", tmp_path / "both.pb.gz", later, path)
    assert exact_total("samples", "--from", 63, "--to", 64, tmp_path / "both.pb.gz") == 90


def test_times_that_another_tool_has_mixed_are_not_used(path, tmp_path):
    later = made(60).save(tmp_path / "later")
    toolchain.run("go", "tool", "pprof", "-proto", "-output", tmp_path / "mixed", path, later)
    assert exact_total("samples", tmp_path / "mixed") == 360
    assert "has no timeline" in refusal("report", "--from", 1, tmp_path / "mixed")


def test_a_file_of_the_released_version(path, tmp_path):
    old = Profile(RELEASED.read_bytes())
    document = as_json(RELEASED)
    assert document["totals"] == {name: old.total(name) for name, _ in old.types}
    assert "resolution_ns" not in document and document["notes"] == old.comments
    assert document["findings"][0]["function"].startswith("Demo.Pricing.CountEqualPrices(")
    assert sum(folded(RELEASED).values()) == old.total("cpu")
    assert '"timeline":' not in dotprof("report", "--format", "html", RELEASED)
    assert "has no timeline" in refusal("report", "--from", 1, RELEASED)
    assert "has no timeline" in refusal("report", "--from", 1, path, RELEASED)
    assert exact_total("samples", path, RELEASED) == 180 + old.total("samples")


def size_without_times(path, profile):
    message = read_message(gzip.decompress(path.read_bytes()))
    key, first = len(profile.strings) - 1 - profile.strings[::-1].index("time"), {}
    for parts in map(read_message, message[2]):
        labels = b"".join(field(3, each) for each in parts[3] if read_message(each)[1] != [key])
        first.setdefault(field(1, parts[1][0]) + labels, field(2, parts[2][0]))
    message[2] = [stack + values for stack, values in first.items()]
    plain = b"".join(field(number, each) for number in message for each in message[number])
    return len(gzip.compress(plain, 6))


@pytest.mark.alone
def test_samples_keep_their_time(lab):
    """A thread takes turns at running and sleeping, and nearly all of its samples are repeats."""
    program = "import sys, time\nfor _ in sys.stdin:\n end = time.time() + 0.5\n"
    program += " while time.time() < end: pass\n print(end, flush=True)"
    child = lab.start("/usr/bin/python3", "-c", program)
    with lab.recording("-p", child.pid, "-e", "cpu,offcpu", "--resolution", "50ms") as capture:
        ends = []
        for _ in range(3):
            time.sleep(0.5)
            child.stdin.write(b"\n")
            ends.append(float(child.stdout.readline()))
    profile = capture.profile
    assert {sample.labels["time"] % (50 * MS) for sample in profile.timed} == {0}

    def total(type, start, end):
        start, end = (each * SECOND - profile.start for each in (start, end))
        return sum(s.values[type] for s in profile.timed if start <= s.labels["time"] < end)

    for end in ends:
        busy, asleep = (end - 0.4, end - 0.1), (end - 0.9, end - 0.6)
        assert total("cpu", *asleep) == 0
        assert total("off_cpu", *asleep) == pytest.approx(300 * MS, rel=0.02)
        assert total("cpu", *busy) + total("off_cpu", *busy) == pytest.approx(300 * MS, rel=0.25)
        assert total("cpu", *busy) > 100 * MS


@pytest.mark.parametrize("seconds", [3, pytest.param(60, marks=pytest.mark.slow)])
def test_a_file_grows_at_most_three_times(lab, seconds):
    demo = lab.start("dotnet", toolchain.built("Demo"))
    capture = lab.capture("-p", demo.pid, "-d", seconds)
    assert capture.profile.timeline["step_ns"] <= SECOND
    assert capture.path.stat().st_size <= 3 * size_without_times(capture.path, capture.profile)
    assert "CountEqualPrices" in go_pprof("-top", capture.path)


def test_routes(lab):
    app = lab.shop()
    server = serve(lab, "-p", app.pid, "--listen", 0, "--resolution", "100ms")
    app.do("Collect 2 0")
    server.profile()
    time.sleep(0.3)
    between = time.strftime("%FT%T", time.gmtime(now := time.time())) + f"{now % 1:.3f}"[1:]
    time.sleep(0.3)
    app.do("Collect 5 0")
    for route in ("all", "gc"):
        assert server.profile(f"{route}?to={between}Z").total("induced_gcs") == 2
        encoded = between.replace(":", "%3A")
        assert server.profile(f"{route}?from={encoded}+00:00").total("induced_gcs") == 5
    assert server.profile("all").timeline and not server.profile("gc").timeline
    for query, words in [
        ("from=soon", b"bad from"),
        ("from=1h", b"it covers"),
        ("from=1s&client=a", b"cannot be used together"),
    ]:
        status, body = fetch(f"{server.url}/debug/pprof/profile?{query}")
        assert status == 400 and words in body
    server.stop()
