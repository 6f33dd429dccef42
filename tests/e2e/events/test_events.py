"""Large objects, exceptions, lock waits and time off the CPU, against the workload's own counts."""

import os
import re

import pytest

import matrix
import toolchain
from lab import MISSING
from shop import ENTER, STORMS, assert_rethrows_are_counted, caller, renamed_shop
from toolchain import RUNTIMES

HEAPS = [
    pytest.param(major, {"gcServer": server, **gc}, id=f"{major}-{server}{gc.get('GCName', '')}")
    for major, gc in [
        *((major, {}) for major in RUNTIMES),
        (8, {"GCName": "libclrgc.so"}),
        (10, {"GCName": "libclrgcexp.so"}),
        (11, {"GCName": "libclrgc.so"}),
        (11, {"GCName": "libclrgcexp.so"}),
    ]
    for server in (0, 1)
]


@pytest.mark.parametrize("major, settings", HEAPS)
def test_passive_counts_are_exact(lab, major, settings):
    app = lab.shop(major, EnableDiagnostics=0, **settings)
    app.do("AllocateLarge 1")
    app.do("Collect 1 1")
    with lab.recording("-p", app.pid, "--passive", "-e", "gc,loh") as capture:
        app.do("AllocateLarge 50")
        app.do("Collect 7 4")
    assert not capture.notes(*MISSING) + capture.notes("estimated", "estimated-late")
    assert capture.profile.by("induced_gcs", caller) == {
        "Shop.Memory.TrimCache(int)": 7,
        "Shop.Memory.Sweep(int)": 4,
    }

    def key(sample):
        labels = sample.labels
        return caller(sample), labels["type"], labels["heap"], labels["bytes"]

    pair = "System.Collections.Generic.KeyValuePair<Shop.Order, long>"
    expected = {
        ("Shop.Large.Tables()", "int[]", "loh", 24 + 4 * 22_000): 100,
        ("Shop.Large.Others()", "string", "loh", 24 + 2 * 50_000): 50,
        ("Shop.Large.Others()", f"{pair}[]", "loh", 24 + 16 * 10_000): 50,
        ("Shop.Large.Others()", "double[,]", "loh", 40 + 8 * 20_000): 50,
        ("Shop.Large.Others()", "byte[]", "loh", 24 + 100_000): 50,
        ("Shop.Large.Pinned()", "byte[]", "poh", 24 + 4096): 50,
        ("Shop.Large.Pinned()", "long[]", "poh", 24 + 8 * 20_000): 50,
    }
    assert capture.profile.by("loh_objects", key) == expected
    assert capture.profile.by("loh_space", key) == {row: n * row[3] for row, n in expected.items()}


@matrix.gc_modes(RUNTIMES, both_in_ci=(10,))
def test_exceptions_and_lock_waits(lab, major, server):
    app = lab.shop(major, gcServer=server)
    kinds = ["Monitor", "Lock"] if major >= 9 else ["Monitor"]
    for kind in kinds:
        app.do(f"WaitForLock {kind} 1 20")
    with lab.recording("-p", app.pid, "-e", "all") as capture:
        app.do("Throw 300 41")
        waited = {kind: int(app.do(f"WaitForLock {kind} 2 150")) for kind in kinds}
    profile = capture.profile
    assert not capture.notes(*MISSING)
    assert profile.by("exceptions", lambda sample: (caller(sample), sample.labels["type"])) == {
        ("Shop.Faults.TimeOut(int)", "System.TimeoutException"): 300,
        ("Shop.Faults.Reject(int)", "Shop.RejectedException<Shop.Order>"): 41,
    }
    assert not any("a secret" in text for text in profile.strings)

    def kind_of(sample):
        if ENTER in sample.stack:
            # From .NET 11 a Monitor waits in a Lock, so only Shop's own lambda tells them apart.
            return "Monitor" if sample.nearest("Shop.Waits.NewLock") else "Lock"

    assert {kind: profile.by("contentions", kind_of)[kind] for kind in kinds} == dict.fromkeys(
        kinds, 2
    )
    assert {kind: profile.by("delay", kind_of)[kind] for kind in kinds} == pytest.approx(
        waited, rel=0.1
    )


@pytest.mark.parametrize("major", RUNTIMES)
def test_every_raise_counts(lab, major):
    assert_rethrows_are_counted(lab, lab.shop(major))


@pytest.mark.parametrize("major", [8, 9, 11])
def test_rethrows_count_the_same_under_the_cost_limit(lab, major):
    app = lab.shop(major)
    app.do("Storm rethrows 0.01")
    capture = lab.record_job(app, "Storm rethrows 2", "-e", "exceptions")
    assert capture.notes("estimated") and not capture.notes(*MISSING)
    assert capture.profile.total("exceptions") == pytest.approx(3 * int(capture.answer), rel=0.1)
    # An on-period that ends late is thinned at random, which moves a share by 7% or so.
    steps = pytest.approx(int(capture.answer), rel=0.3)
    methods = [f"Shop.Rethrows.{name}()" for name in ("Fail", "Bare", "Twice")]
    assert capture.profile.by("exceptions", caller) == dict.fromkeys(methods, steps)


def test_a_wait_that_never_ends_counts_until_the_capture_does(lab):
    app = lab.shop()
    with lab.recording("-p", app.pid, "-e", "contention,offcpu") as capture:
        app.do("Deadlock")
        rested = int(app.do("Sleep 0 500").split()[1])
    for type in ("delay", "off_cpu"):
        time = capture.profile.total(type, lambda sample: ENTER in sample.stack)
        assert 0.9 * rested < time < capture.profile.duration * 1e9


@pytest.mark.alone  # the naps are sampled, and load makes a few of them very long
@matrix.runtimes([6, 8, 9, 10, 11], in_ci=(8, 11))
def test_known_sleeps(lab, major):
    app = lab.shop(major)
    app.do("Sleep 1 1")
    with lab.recording("-p", app.pid, "-e", "offcpu") as capture:
        cpu_before = app.cpu_seconds()
        naps, rest = map(int, app.do("Sleep 800 300").split())
        naps -= (app.cpu_seconds() - cpu_before) * 1e9  # a twentieth of them is on the CPU
    times = capture.profile.by("off_cpu", caller)
    assert times["Shop.Waits.Nap(int)"] == pytest.approx(naps, rel=0.1)
    assert times["Shop.Waits.Rest(int)"] == pytest.approx(rest, rel=0.1)
    resting = [s for s in capture.profile.samples if caller(s) == "Shop.Waits.Rest(int)"]
    assert all("estimated" not in sample.labels for sample in resting)
    assert any("schedule" in sample.stack for sample in resting)


def test_off_cpu_of_any_process(lab):
    profile = lab.capture("-e", "offcpu", "--", "sh", "-c", "sleep 0.5; true").profile
    asleep = profile.total("off_cpu", lambda sample: "do_nanosleep" in sample.stack)
    assert 0.499e9 < asleep < profile.duration * 1e9
    assert profile.by("off_cpu", lambda sample: sample.labels["process"]).keys() >= {"sh", "sleep"}


@pytest.mark.parametrize("major", [10, 11])
def test_randomized_allocation_samples(lab, major):
    """They are used when asked for, and when another tool has made the runtime switch to them."""
    app = lab.shop(major)
    options = ["-p", app.pid, "-e", "alloc", "--max-overhead", "none"]
    with lab.recording(*options, "--alloc-source", "sampled") as asking:
        with lab.recording(*options) as beside:
            orders, lists, buffers = map(int, app.do("Allocate 600").split())
    for capture in (asking, beside):
        space = capture.profile.by("alloc_space", caller)
        assert space["Shop.Memory.MakeOrders(int)"] == pytest.approx(orders, rel=0.1)
        assert space["Shop.Memory.MakeLists(int)"] == pytest.approx(lists, rel=0.1)
        assert space["Shop.Memory.MakeBuffers(int)"] == pytest.approx(buffers, rel=0.1)


def test_command_has_its_first_gcs_counted(lab):
    """The heap's probes need no session, so they do not wait for the runtime's start-up."""
    shop = [toolchain.host(10), toolchain.built("Shop"), "Collect 3 2"]
    capture = lab.capture("-e", "gc", "--", *shop, binary=toolchain.RELEASE)
    assert capture.profile.total("induced_gcs") == 5


# The test keeps the machine busy itself. Beside another, 200 take longer than a capture may.
@pytest.mark.parametrize(
    "count", [20, pytest.param(200, marks=[pytest.mark.slow, pytest.mark.alone])]
)
def test_short_processes_on_a_busy_machine(lab, count):
    """They come as the kernel removes the probes of eight others."""
    for _ in range(os.cpu_count()):
        lab.start(toolchain.native(), "chain", 1000)
    shop = f"{toolchain.host(10)} {toolchain.built('Shop')}"
    script = f"""for i in $(seq 8); do {shop} 'Sleep 0 1500' & done; wait
        for i in $(seq {count}); do {shop} 'Collect 1 0'; done"""
    capture = lab.capture("-e", "all", "--", "sh", "-c", script, binary=toolchain.RELEASE)
    print(capture.profile.total("induced_gcs"), "of", count)
    assert capture.profile.total("induced_gcs") >= 0.95 * count


def test_gcs_before_the_probes_are_on_are_told(lab):
    program = renamed_shop(lab)
    with lab.recording("--comm", program.stem, "-e", "gc,loh") as capture:
        with lab.stopped(capture.process):
            app = lab.app(toolchain.host(10), program)
            app.do("Collect 1 0")
        app.do("Sleep 0 500")
    [note] = capture.notes(*MISSING)
    assert "GCs are missing for its first" in note


@pytest.mark.parametrize(
    "event, major, server",
    matrix.cells(
        [
            ("exceptions", 8, 1),
            ("exceptions", 9, 0),
            ("loh", 11, 0),
            ("gc", 11, 1),
            ("alloc", 11, 0),
        ],
        in_ci=[
            ("exceptions", 6, 0),
            ("exceptions", 10, 1),
            ("exceptions", 11, 0),
            ("loh", 8, 1),
            ("gc", 10, 0),
            ("alloc", 6, 1),
            ("alloc", 10, 0),
            ("alloc", 11, 1),
        ],
    ),
)
def test_storm_is_estimated(lab, event, major, server):
    type, size = STORMS[event]
    app = lab.shop(major, gcServer=server)
    app.do(f"Storm {event} 0.01")
    with lab.recording("-p", app.pid, "-e", event, "--max-overhead", "0.5%") as capture:
        # Naming the first stack is slow. A late dotprof has a test of its own, below.
        total = int(app.do(f"Storm {event} 0.0001")) * size
        capture.await_passes()
        total += int(app.do(f"Storm {event} 2.5")) * size
    assert capture.profile.total(type) == pytest.approx(total, rel=0.1)
    assert capture.profile.total(type, lambda sample: "estimated" not in sample.labels) < total / 2
    assert capture.notes("estimated", text="--max-overhead 0.5%")
    assert not capture.notes(*MISSING)
    if event == "exceptions":
        timeouts = capture.profile.by(type, caller)["Shop.Faults.TimeOut(int)"]
        assert timeouts == pytest.approx(total * 3 / 4, rel=0.1)


@pytest.mark.parametrize("event", ["exceptions", "loh", "alloc"])
def test_storm_is_estimated_while_dotprof_is_stopped(lab, event):
    type, size = STORMS[event]
    app = lab.shop()
    app.do(f"Storm {event} 0.01")
    with lab.recording("-p", app.pid, "-e", event, "--max-overhead", "0.5%") as capture:
        with lab.stopped(capture.process):
            steps = 0
            while steps < {"alloc": 150_000}.get(event, 50_000):
                steps += int(app.do(f"Storm {event} 0.1"))
    total = steps * size
    assert capture.profile.total(type) == pytest.approx(total, rel=0.1)
    assert capture.profile.total(type, lambda sample: "estimated" not in sample.labels) < total / 2
    assert capture.notes("estimated-late") and not capture.own_losses()


def test_lock_waits_are_estimated_while_dotprof_is_stopped(lab):
    """One in 16 is kept, so the count's standard error is a tenth."""
    app = lab.shop()
    with lab.recording("-p", app.pid, "-e", "contention", "--max-overhead", "0.01") as capture:
        with lab.stopped(capture.process):
            app.do("WaitForLock Monitor 1600 0")
    assert capture.profile.total("contentions") == pytest.approx(1600, rel=0.5)
    assert capture.profile.total("contentions", lambda s: "estimated" not in s.labels) < 400


def test_rare_events_stay_exact_in_a_storm(lab):
    app = lab.shop()
    app.do("StormWithRareEvents 1")
    capture = lab.record_job(app, "StormWithRareEvents 20", "-e", "gc,loh,exceptions")
    # A second note says "some" if dotprof was late to end an on-period.
    subjects = {
        re.search(r": (some )?(.*) are estimates", n)[2]
        for n in capture.notes("estimated", "estimated-late")
    }
    assert subjects == {"exceptions"}
    assert [capture.profile.total(type) for type in ("induced_gcs", "loh_objects")] == [20, 20]


def test_no_limit_keeps_a_storm_exact(lab):
    app = lab.shop()
    capture = lab.record_job(
        app, "Storm exceptions 0.7", "-e", "exceptions", "--max-overhead", "none"
    )
    assert capture.profile.total("exceptions") == 4 * int(capture.answer)
    assert not capture.profile.comments


def test_storm_of_a_process_that_exits(lab):
    shop = [
        toolchain.host(10),
        toolchain.built("Shop"),
        "Sleep 0 700",
        "Storm exceptions 2",
        "Sleep 0 200",
    ]
    capture = lab.capture("-e", "exceptions", "--", *shop, binary=toolchain.RELEASE)
    assert capture.profile.total("exceptions") == pytest.approx(
        4 * int(re.search(r"done (\d+)\n", capture.output)[1]), rel=0.1
    )
