"""`-e awaits` gives the time in which no thread runs a request, by the line that awaits."""

import gzip
from collections import Counter

import pytest

import booking
import matrix
import toolchain
from booking import Booking, marks_of
from lab import OWN_NAMESPACE, wait_until
from pyroscope import Pyroscope
from relay import ONE_WORKER
from reports import dotprof, table
from serving import serve
from source_lines import marked

AWAITS = ["-e", "awaits", "--max-overhead", "none"]
NOTES = ("awaits-missing", "awaits-partial")
# By the way to await: the marks of its lines, innermost first; the kind; and the share of its time.
WAYS = {
    "semaphore": [("semaphore", "semaphore", 1)],
    "token": [("token", "semaphore", 1)],
    "delay": [("delay", "sleep", 1)],
    "source": [("source", "task", 1)],
    "channel": [("channel", "task", 1)],
    "socket": [("socket", "io", 1)],
    "http": [("call", "io", 1)],
    "all": [("semaphore all", "semaphore", 0.5), ("delay all", "sleep", 0.5)],
    "any": [("semaphore any", "semaphore", 1)],
    "limit": [("semaphore limit", "semaphore", 1)],
    "run": [("semaphore run", "semaphore", 1)],
    "pooled": [("semaphore pooled value", "semaphore", 1)],
    "iterator": [("semaphore item iterate", "semaphore", 1)],
    "shared": [("delay shared", "sleep", 1)],
    "awaiter": [("semaphore awaiter", "semaphore", 1)],
    "blocked": [],  # a thread runs it
}
CHORES = {
    ("beat", "sleep", None): 1,
    **{(mark, "idle", None): 1 for mark in ("tick", "consume", "accept")},
}
QUEUE = "Booking.Parked.QueueAsync() [async]"
GATE = "Booking.Parked.PassAsync() [async]"


def at_once(profile):
    """How many chains there were on average, by their lines, their kind and their endpoint."""

    def key(sample):
        return " ".join(marks_of(sample)), sample.labels["wait"], sample.labels.get("endpoint")

    times = profile.by("await_time", key)
    return {key: time / 1e9 / profile.duration for key, time in times.items()}


def record_a_second(lab, app, *options):
    return lab.capture("-p", app.pid, *AWAITS, "-d", 1, *options)


def pending_now(app):
    """By the innermost method of the workload, the kind and the endpoint."""
    *lines, certainty = toolchain.run(
        toolchain.ROOT / "build/tools/pending_chains", app.pid
    ).splitlines()
    assert certainty == "exact"
    counts = Counter()
    for count, wait, endpoint, *frames in (line.split("\t") for line in lines):
        counts[next(f for f in frames if f.startswith("Booking.")), wait, endpoint] += float(count)
    return counts


EVERY_WAY = [
    *((major, gc, p, None) for major in (6, 7, 8, 9, 10, 11) for gc in (0, 1) for p in "12"),
    (10, 0, "1", "debug"),
    (11, 0, "1", "runtime-async"),
    (11, 1, "2", "runtime-async"),
]


@pytest.mark.parametrize(
    "major, server, protocol, build",
    matrix.cells(EVERY_WAY, in_ci=[(8, 1, "1", None), (10, 0, "2", None), (11, 0, "1", None)]),
)
def test_every_way_to_await(lab, major, server, protocol, build):
    service = Booking(lab, major, build=build, gcServer=server)
    ways = [*WAYS, "shared"]
    service.park(protocol, ways)
    service.client.do(f"socket {service.addresses[0]}")
    service.load("1", 0.05, "10:/seats/1")  # which leaves idle connections
    capture = record_a_second(lab, service)
    expected = Counter(
        {**CHORES, ("shutdown", "idle", None): 1, ("listen", "idle", "GET /socket"): 1}
    )
    for marks, wait, share in (chain for way in ways for chain in WAYS[way]):
        expected[f"{marks} parked", wait, "GET /parked/{way}"] += share
    assert at_once(capture.profile) == pytest.approx(dict(expected), rel=0.2)
    assert not capture.notes(*NOTES) and capture.notes("awaits-cost")
    line = marked("semaphore", "Booking/Parked.cs")[1]
    top = table(capture.summary, "Awaited in requests")[1]
    assert top.endswith(f"semaphore {QUEUE} Parked.cs:{line} GET /parked/{{way}}")
    assert "Chores" not in capture.summary
    assert b"127.0.0.1" not in gzip.decompress(capture.path.read_bytes())


LOADS = [(major, gc, p) for major in (8, 10, 11) for gc in (0, 1) for p in ("1", "2", "close")]


@pytest.mark.parametrize(
    "major, server, protocol", matrix.cells(LOADS, in_ci=[(10, 1, "close"), (11, 0, "2")])
)
def test_times_beside_an_endpoint_that_allocates(lab, major, server, protocol):
    service = Booking(lab, major, gcServer=server)
    loads = "40:/seats/1", "20:/prices/200", "1:/busy"
    service.load(protocol, 0.3, *loads)
    with lab.recording("-p", service.pid, *AWAITS, binary=toolchain.RELEASE) as capture:
        queued, _, called = service.load(protocol, 3, *loads)
    found = booking.measured_times(capture.profile)
    assert [found[0], found[2]] == pytest.approx([queued, called], rel=0.25)


@matrix.runtimes([8, 10, 11], in_ci=[])
def test_calls_among_much_garbage_are_found_by_their_sockets(lab, major):
    """A reading gets to a hundredth of the young objects. Without the sockets, that is noise."""
    service = Booking(lab, major, GCgen0size="10000000", gcConcurrent=0)
    loads = "24:/prices/500", "2:/busy"
    service.load("2", 1, *loads)
    with lab.recording("-p", service.pid, "-e", "awaits", binary=toolchain.RELEASE) as capture:
        *_, called = service.load("2", 10, *loads)
    assert booking.measured_times(capture.profile)[2] == pytest.approx(called, rel=0.1)


@matrix.runtimes([6, 8, 10, 11], in_ci=[10])
def test_a_worker_with_no_server_and_no_diagnostics(lab, major):
    app = booking.start(lab, major, "worker", EnableDiagnostics=0)
    capture = lab.record_job(app, "work 1500 20", *AWAITS, "--passive", "--stacks", "physical")
    found = booking.measured_times(capture.profile, in_requests=False)
    assert found == pytest.approx(booking.true_times(app), rel=0.2)
    rows = table(capture.summary, "Awaited outside requests")[1:]
    line = marked("queue", "Booking/Desk.cs")[1]
    assert rows[0].endswith(f"semaphore Booking.Desk.ReserveAsync() [async] Desk.cs:{line}")
    assert len(rows) >= 3 and "Booking.Chores.BeatAsync() [async]" in rows[-1]
    assert "Awaited outside requests" in dotprof("report", "--type", "await_time", capture.path)


@matrix.gc_modes([8, 10], both_in_ci=[])
def test_old_copies_of_moved_chains_do_not_count(lab, major, server):
    app = booking.start(lab, major, "worker", gcServer=server)
    for generation in (0, 1, 2):
        app.do("park" + " gate" * 50)
        app.do("pin")
        app.do(f"collect {generation}")
        assert pending_now(app)[GATE, "semaphore", ""] == 50
        app.do("release")
        wait_until(lambda: app.do("parked") == "0")
        assert pending_now(app)[GATE, "semaphore", ""] == 0


@matrix.runtimes([8, 10, 11], in_ci=[10])
def test_chains_that_become_old_between_two_readings(lab, major):
    app = booking.start(lab, major, "worker")
    app.do("hide 1")  # so that no reading comes while its code is compiled
    app.do("fill 200")
    server = serve(lab, "-p", app.pid, "-e", "awaits", "--listen", 0, binary=toolchain.RELEASE)
    app.do("hide 199")
    profile = server.profile("awaits?seconds=1")
    server.stop()
    assert at_once(profile)["semaphore parked", "semaphore", None] == pytest.approx(200, rel=0.3)


@matrix.runtimes([8, 10, 11], in_ci=[11])
def test_chains_that_wait_for_a_thread_of_the_pool(lab, major):
    app = booking.start(lab, major, "worker", **ONE_WORKER)
    app.do("park gate")
    app.do("starve")
    app.do("release")
    app.do("park queued yield")
    expected = {(f"{mark} parked", "runnable", None): 1 for mark in ("gate", "queued", "yield")}
    found = at_once(record_a_second(lab, app).profile)
    assert found == pytest.approx({**CHORES, **expected}, rel=0.2)


def test_what_is_pending_now(lab):
    service = Booking(lab, 10)
    service.park("1", ["semaphore"] * 30 + ["deep", "blocked"])
    service.server.do("park" + " semaphore" * 3000)
    counts = pending_now(service)
    assert counts[QUEUE, "semaphore", "GET /parked/{way}"] == 31
    assert counts[QUEUE, "semaphore", ""] == 3000
    assert counts["Booking.Parked.BlockAsync() [async]", "running", "GET /parked/{way}"] == 1

    # A capture reads only some of them each time.
    profile = lab.capture("-p", service.pid, "-e", "awaits", "-d", 1).profile
    found = at_once(profile)["semaphore parked", "semaphore", None]
    assert found == pytest.approx(3000, rel=0.1)


@pytest.mark.slow
def test_a_chain_that_is_too_long_keeps_its_end(lab):
    service = Booking(lab, 10)
    service.park("1", ["deep"])
    [sample] = (s for s in record_a_second(lab, service).profile.samples if QUEUE in s.stack)
    assert sample.stack[0] == QUEUE and sample.stack[-1] == "[truncated]"
    assert sample.labels["endpoint"] == "GET /parked/{way}"


def test_route_push_and_cost_of_serve(lab):
    app = booking.start(lab, 10, "worker")
    app.do("park semaphore")
    with Pyroscope() as store:
        server = serve(lab, "-p", app.pid, "-e", "cpu,awaits", "--listen", 0, "--push", store.url)
        wait_until(lambda: server.profile("awaits?last=60").names() >= {QUEUE})
        assert server.metrics()("dotprof_awaits_cpu_seconds_total") > 0
        server.stop()
    assert store.by("awaits", "await_time", lambda _, s: s.labels["wait"])["semaphore"] > 0


@pytest.mark.slow
def test_on_a_whole_host_a_process_that_sleeps_is_read(lab):
    app = f"{toolchain.web_host(10)} {toolchain.built('Booking')} worker"
    script = (
        f"mkfifo out; (echo park semaphore; sleep 100) | {app} >out & exec <out; read a; read b"
    )
    prefix = [*OWN_NAMESPACE, "sh", "-c", f'{script}; "$@"', "sh"]
    profile = lab.capture("-e", "awaits", "-d", 1, prefix=prefix).profile
    assert at_once(profile)["semaphore parked", "semaphore", None] == pytest.approx(1, rel=0.2)


def test_a_process_that_cannot_be_read_gets_a_note(lab):
    app = lab.app(toolchain.host(5), toolchain.built("Legacy"))
    capture = lab.capture("-p", app.pid, "-e", "awaits", "-d", 0.1)
    assert capture.notes("awaits-missing", text="from .NET 6") and not capture.profile.samples
    assert "None seen" not in capture.summary
