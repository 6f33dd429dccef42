"""GC triggers and allocation ticks, and the session that turns them on."""

import re
import signal

import pytest

import matrix
import toolchain
from altered_runtimes import altered_shop, runtime_code
from lab import MISSING
from shop import SWEEP, TRIM
from toolchain import RUNTIMES


def caller(sample):
    return sample.nearest("Shop.")


@matrix.gc_modes(RUNTIMES)
def test_induced_gcs_are_exact(lab, major, server):
    app = lab.shop(major, gcServer=server)
    assert app.do("IsServerGc") == str(bool(server))
    app.do("Collect 3 3")
    capture = lab.record_job(app, "Collect 50 17")
    profile = capture.profile
    assert profile.by("induced_gcs", caller) == {TRIM: 50, SWEEP: 17}
    assert profile.by("induced_gcs", lambda sample: sample.labels["thread"])["janitor"] == 17
    assert profile.by("gc_triggers", lambda sample: sample.labels["reason"]) == {"induced": 67}
    assert capture.answer == "67"
    assert re.search(rf"Induced GCs by caller: 67\n +50 +74.6%  {re.escape(TRIM)}", capture.summary)
    assert not capture.notes(*MISSING)


@matrix.gc_modes(RUNTIMES)
def test_allocations_by_type_and_caller(lab, major, server):
    app = lab.shop(major, gcServer=server)
    capture = lab.record_job(app, "Allocate 400")
    orders, lists, buffers = map(int, capture.answer.split())

    def key(sample):
        return caller(sample), sample.labels["type"], sample.labels["heap"]

    space, objects = (capture.profile.by(type, key) for type in ("alloc_space", "alloc_objects"))
    for method, type, heap, total, size in [
        ("MakeOrders", "Shop.Order", "soh", orders, 40),
        ("MakeLists", "System.Collections.Generic.List<Shop.Order>", "soh", lists, 32),
        ("MakeBuffers", "byte[]", "loh", buffers, 1_000_024),
    ]:
        row = f"Shop.Memory.{method}(int)", type, heap
        assert space[row] == pytest.approx(total, rel=0.1)
        assert objects[row] == pytest.approx(total / size, rel=0.1)
    assert capture.profile.total("gc_triggers") > 0
    assert capture.profile.total("induced_gcs") == 0
    assert re.search(
        r"Large object heap.*\n.*byte\[\]  from  Shop.Memory.MakeBuffers", capture.summary
    )


@pytest.mark.parametrize("major", [6, 10])
@pytest.mark.parametrize(
    "events, types",
    [
        ("gc", ["gc_triggers", "induced_gcs", "gcs", "gc_pauses", "gc_pause"]),
        ("alloc", ["alloc_objects", "alloc_space"]),
        ("loh", ["loh_objects", "loh_space"]),
    ],
)
def test_one_event_alone(lab, major, events, types):
    app = lab.shop(major)
    with lab.recording("-p", app.pid, "-e", events) as capture:
        app.do("Collect 5 0")
        app.do("Allocate 5")
    assert [name for name, _ in capture.profile.types] == types
    assert capture.profile.default_type in types
    assert capture.profile.total(types[1]) >= 5


def changed_bytes(code, pid):
    return sum(a != b for a, b in zip(code, runtime_code(pid), strict=True))


@matrix.runtimes(RUNTIMES, in_ci=(6, 8, 10, 11))
def test_process_is_left_as_it_was(lab, major):
    app, bystander = lab.shop(major), lab.shop(major)
    code, files = runtime_code(app.pid), set(lab.directory.iterdir())
    bystanders_code = runtime_code(bystander.pid)
    with lab.recording("-p", app.pid) as capture:
        # Three functions in each of two GCs, the pause's two, and the allocation events.
        assert changed_bytes(code, app.pid) == 3 * 2 + 2 + 1 + (major >= 10)
        assert changed_bytes(bystanders_code, bystander.pid) == 0
    assert not capture.profile.comments
    assert changed_bytes(code, app.pid) == 0
    assert set(lab.directory.iterdir()) == files | {capture.path}
    assert app.do("Collect 1 1") == "2"


@pytest.mark.slow
def test_sessions_do_not_pile_up(lab):
    """A runtime allows 64, and an idle one never notices that a client has gone."""
    app = lab.shop(8)
    for _ in range(66):
        capture = lab.capture("-p", app.pid, "-d", "1ms", "-e", "alloc", binary=toolchain.RELEASE)
        assert not capture.profile.comments


@pytest.mark.parametrize(
    "options, connects",
    [
        ("-e cpu,gc,loh,offcpu", False),
        ("--passive", False),
        ("--passive -e all", False),
        ("", True),
    ],
)
def test_who_contacts_the_process(lab, options, connects):
    app = lab.shop()
    trace = lab.directory / "trace"
    strace = ["strace", "-f", "-e", "trace=connect", "-o", trace]
    capture = lab.capture(
        "-p", app.pid, "-d", "0.1", *options.split(), prefix=strace, binary=toolchain.RELEASE
    )
    assert ("connect(" in trace.read_text()) == connects
    assert len(capture.notes("events-missing", text="--passive")) == 3 * ("all" in options)


def test_socket_off(lab):
    app = lab.shop(EnableDiagnostics=0)
    with lab.recording("-p", app.pid) as capture:
        app.do("Burn 0.2")
        app.do("Collect 3 0")
        app.do("AllocateLarge 1")
    assert capture.profile.total("samples") > 0
    assert [capture.profile.total(type) for type in ("induced_gcs", "loh_objects")] == [3, 8]
    [note] = capture.notes(*MISSING)
    assert "allocation samples" in note and "DOTNET_EnableDiagnostics=0" in note


def test_socket_deleted(lab):
    app = lab.shop()
    next(lab.directory.glob("dotnet-diagnostic-*")).unlink()
    assert lab.record_job(app, "Burn 0.1").notes("events-missing", text="socket was deleted")


def test_socket_does_not_answer(lab):
    stopped, running = lab.shop(), lab.shop()
    stopped.process.send_signal(signal.SIGSTOP)
    with lab.recording("-p", f"{stopped.pid},{running.pid}") as capture:
        running.do("Collect 4 0")
        running.do("Burn 0.3")
    stopped.process.send_signal(signal.SIGCONT)
    assert capture.profile.total("induced_gcs") == 4
    assert capture.profile.total("samples") > 0
    assert f"(pid {stopped.pid})" in capture.notes("events-missing", text="did not answer")[0]
    assert stopped.do("Collect 1 1") == "2"


def test_unrecognised_runtime_gets_no_probe(lab):
    app = altered_shop(lab, b":GCTriggered", b"BEGINGC")
    capture = lab.record_job(app, "Allocate 5")
    assert capture.notes("events-missing", text="GCTriggered")
    assert capture.profile.total("gc_triggers") == capture.profile.total("gc_pauses") == 0
    assert capture.profile.total("alloc_space") > 0


@pytest.mark.parametrize("settings", [{}, {"gcServer": 1}, {"GCName": "libclrgc.so"}], ids=str)
def test_unrecognised_heap_falls_back_to_tracepoints(lab, settings):
    # Server GC would pause to change its number of heaps.
    app = altered_shop(lab, b"BEGINGC", GCDynamicAdaptationMode=0, **settings)
    capture = lab.record_job(app, "Collect 5 3", "-e", "gc")
    assert capture.notes("events-limited", text="come from an EventPipe session")
    for type in ("induced_gcs", "gc_pauses"):
        assert capture.profile.by(
            type, lambda sample: (caller(sample), sample.labels["generation"])
        ) == {(TRIM, "2"): 5, (SWEEP, "0"): 3}

    capture = lab.record_job(app, "Collect 5 3", "--passive")
    assert capture.notes("events-limited", text="only their pauses")
    assert capture.profile.by("gc_pauses", lambda sample: sample.stack[0]) == {
        "[no trigger seen]": 8
    }
    assert capture.profile.total("gc_triggers") == 0


def test_two_captures_at_once(lab):
    app = lab.shop()
    with lab.recording("-p", app.pid) as first:
        with lab.recording("-p", app.pid) as second:
            app.do("Collect 10 0")
        app.do("Collect 5 0")
    assert (first.profile.total("induced_gcs"), second.profile.total("induced_gcs")) == (15, 10)
