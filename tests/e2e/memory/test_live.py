"""The event `live`."""

import re

import pytest

import matrix
from lab import wait_until
from leaks import DROP, KEEP, KEEP_LARGE, LARGE_SIZE, by_caller
from pyroscope import Pyroscope
from reports import exact_total, table
from serving import serve
from source_lines import marked

GCS = [f"CollectAs {kind}" for kind in ("young", "background", "compacting", "large", "blocking")]
EVERY = [(major, server) for major in (8, 9, 10, 11) for server in (0, 1)]


def record(lab, app, jobs, *options):
    with lab.recording("-p", app.pid, "-e", "live", *options) as capture:
        capture.answers = [app.do(job) for job in jobs]
    assert not capture.notes("live-lost")
    return capture


@pytest.mark.parametrize("major, server", matrix.cells(EVERY, [(8, 1), (9, 0), (10, 0), (11, 1)]))
def test_leak_among_twenty_times_as_much_garbage(lab, major, server):
    # A change of the number of heaps makes an estimate rough for a moment, and this is short.
    app = lab.shop(major, gcServer=server, GCDynamicAdaptationMode=0)
    capture = record(lab, app, ["LeakAmongGarbage 50 20", "LeakLarge 600 6", *GCS])
    kept = int(capture.answers[0].split()[0])
    assert "True" in capture.answers
    profile = capture.profile
    sizes = by_caller(profile, "inuse_space")
    assert sizes[KEEP] == pytest.approx(kept, rel=0.2)
    assert sizes[DROP] < 0.05 * kept
    assert sizes[KEEP_LARGE] == 100 * LARGE_SIZE and "Shop.Leaks.DropImage()" not in sizes
    assert by_caller(profile, "inuse_objects")[KEEP_LARGE] == 100
    large = [s for s in profile.having("inuse_space") if s.nearest("Shop.") == KEEP_LARGE]
    assert {(s.labels["type"], s.labels["heap"], s.labels.get("estimated")) for s in large} == {
        ("byte[]", "loh", None)
    }
    row = table(capture.summary, "Allocated in this time")[1]
    assert row.endswith(f"byte[] from {KEEP} Leaks.cs:{marked('kept', 'Shop/Leaks.cs')[1]}")
    vitals = profile.vitals[app.pid]
    assert 0 < vitals["live_pause_longest_ns"] < vitals["live_pause_ns"]
    assert re.search(r"Following objects added \S+ .s to GC pauses", capture.summary)


def test_while_the_number_of_heaps_changes(lab):
    app = lab.shop(gcServer=1, GCDynamicAdaptationMode=1)
    capture = record(lab, app, ["LeakAmongGarbage 50 20", *GCS], "--max-overhead", "none")
    assert by_caller(capture.profile, "inuse_space")[KEEP] == pytest.approx(50e6, rel=0.2)


def test_objects_are_followed_around_pins_and_until_they_die(lab):
    app = lab.shop(GCgen0size="200000")
    app.do("Leak dictionary 20000")  # or it has no background GCs
    jobs = ["Pin 300", "CollectAs young", "LeakAmongGarbage 10 3", "Pin 300", *GCS]
    kept = record(lab, app, jobs, "--max-overhead", "none").profile
    assert by_caller(kept, "inuse_space")[KEEP] == pytest.approx(40e6, rel=0.2)
    for last in ("background", "blocking"):
        jobs = ["LeakAmongGarbage 5 1", "LeakLarge 9 1", *GCS, "ForgetLeaks", f"CollectAs {last}"]
        capture = record(lab, app, jobs)
        assert capture.answers[-1] == str(last == "background")
        sizes = by_caller(capture.profile, "inuse_space")
        assert KEEP not in sizes and KEEP_LARGE not in sizes


def test_objects_that_have_met_no_gc_are_apart(lab):
    app = lab.shop()
    capture = record(lab, app, ["LeakLarge 4 1", "CollectAs blocking", "LeakLarge 6 2"])
    assert by_caller(capture.profile, "inuse_space")[KEEP_LARGE] == 4 * LARGE_SIZE
    waiting = by_caller(capture.profile, "uncollected_space")
    assert waiting[KEEP_LARGE] == waiting["Shop.Leaks.DropImage()"] == 3 * LARGE_SIZE
    assert "may be garbage" in capture.summary


def test_more_samples_than_are_held(lab):
    app = lab.shop()
    capture = record(
        lab, app, ["LeakAmongGarbage 900 0", "CollectAs young"], "--max-overhead", "none"
    )
    kept = int(capture.answers[0].split()[0])
    assert by_caller(capture.profile, "inuse_space")[KEEP] == pytest.approx(kept, rel=0.1)


@pytest.mark.parametrize(
    "major, options, settings, reason",
    [
        (6, [], {"gcServer": 1}, ".NET 8 or later"),
        pytest.param(7, [], {}, ".NET 8 or later", marks=pytest.mark.slow),
        (10, ["--passive"], {}, "leave out --passive"),
        (10, [], {"EnableDiagnostics": 0}, "socket"),
        (10, [], {"GCName": "libclrgc.so"}, "regions"),
    ],
)
def test_only_large_objects(lab, major, options, settings, reason):
    app = lab.shop(major, **settings)
    app.do("Leak dictionary 20000")  # or it has no background GCs
    capture = record(lab, app, ["LeakAmongGarbage 2 1", "LeakLarge 200 10", *GCS], *options)
    sizes = by_caller(capture.profile, "inuse_space")
    assert sizes[KEEP_LARGE] == 20 * LARGE_SIZE and KEEP not in sizes
    [note] = capture.notes("events-limited", text="large and pinned objects are followed")
    assert reason in note


def test_storm_of_gcs_ends_the_following_and_says_so(lab):
    app = lab.shop()
    with lab.recording(
        "-p", app.pid, "-e", "live", "--passive", "--max-overhead", "0.1"
    ) as capture:
        app.do("LeakLarge 5 1")
        app.do("Collect 0 20000")
    assert capture.notes("live-lost", text="--max-overhead")
    assert not capture.profile.total("inuse_space")


def test_serve_gives_a_level(lab):
    app = lab.shop()
    with Pyroscope() as store:
        outputs = ["--push", store.url, "--push-interval", 1, "--output-dir", "kept"]
        server = serve(lab, "-p", app.pid, "-e", "live,native", "--listen", 0, *outputs)

        def level():
            return by_caller(server.profile("heap"), "inuse_space")[KEEP_LARGE] / LARGE_SIZE

        def pushed():
            profiles = [push.profile for push in store.pushes if push.labels["__name__"] == "heap"]
            return [by_caller(each, "inuse_space")[KEEP_LARGE] / LARGE_SIZE for each in profiles]

        for job in ("LeakLarge 7 1", "CollectAs blocking", "LeakNative 20 0 100000"):
            app.do(job)
        wait_until(lambda: level() and pushed().count(7) >= 2)
        assert [level() for _ in range(3)] == [7] * 3 and max(pushed()) == 7
        assert server.profile("native").total("resident_space") == pytest.approx(25e6, rel=0.3)
        app.do("ForgetLeaks")
        app.do("CollectAs blocking")
        assert level() == 0
        server.stop()
    assert exact_total("inuse_space", *(lab.directory / "kept").iterdir()) < 7 * LARGE_SIZE
