"""Each sample of a request has its endpoint, in a stock ASP.NET Core service."""

import gzip

import pytest

import matrix
import store
from pyroscope import Pyroscope
from relay import ONE_WORKER, TIERS
from reports import dotprof, table
from serving import serve
from source_lines import marked
from store import REQUESTS, Store

MARKS = ["Heavy", "Light", "Now", "Order", "Report", "Count"]
HANDLER = "Store.OrdersController.Search() [handler]"

QUICK = [(8, "optimised", 1), (10, "tier 0", 0), (11, "optimised", 0)]
EVERY = [(major, tier, gc) for major in (6, 8, 9, 10, 11) for tier in TIERS for gc in (0, 1)]
CASES = matrix.cells(EVERY, in_ci=QUICK)


def rehearse(service, capture, *marks):
    for _ in range(2):
        service.rehearse(0.2, *marks)
        capture.await_passes()


def check_ids(profile):
    """The client numbers its requests' traces by their place in its list."""
    marked_samples = profile.total("samples", store.mark_of)
    right = 0
    for sample in filter(store.mark_of, profile.samples):
        if "trace_id" in sample.labels:
            assert int(sample.labels["trace_id"][:16], 16) == MARKS.index(store.mark_of(sample))
            assert len(sample.labels["trace_id"]) == 32 and int(sample.labels["span_id"], 16)
            right += sample.values["samples"]
    assert right >= 0.98 * marked_samples


@pytest.mark.parametrize("major, tier, server", CASES)
def test_labels(lab, major, tier, server):
    service = Store(lab, major, gcServer=server, **ONE_WORKER, **TIERS[tier])
    service.rehearse(0, *MARKS)
    with lab.recording("-p", service.pid, "-e", "cpu", "-F", 2999, "--trace-ids") as capture:
        rehearse(service, capture, *MARKS)
        service.send(1, 0.8, *MARKS[:-1])
        service.send(2, 0.8, *MARKS)
    profile = capture.profile
    counts = profile.by("samples", store.verdict)
    print(counts)
    assert set(counts) <= {None, "right", "missing"}
    assert counts["right"] >= 0.98 * (counts["right"] + counts["missing"])
    right = profile.by("samples", lambda s: store.verdict(s) == "right" and store.mark_of(s))
    assert set(right) - {False} == set(MARKS)
    check_ids(profile)

    # The two share a helper. The spinning shows the true shares, which are about 9 to 1.
    def shares(key, names):
        counts = profile.by("samples", lambda s: store.mark_of(s) and key(s))
        return [counts[name] / sum(counts[each] for each in names) for name in names]

    truth = shares(store.mark_of, ["Heavy", "Light"])
    assert truth == pytest.approx([0.9, 0.1], abs=0.03)
    endpoints = [REQUESTS[mark][1] for mark in ("Heavy", "Light")]
    assert shares(lambda s: s.labels.get("endpoint"), endpoints) == pytest.approx(truth, abs=0.02)
    handlers = [f"Store.Handlers.{mark}Async() [async]" for mark in ("Heavy", "Light")]
    by_caller = shares(lambda s: next((name for name in s.stack if name in handlers), 0), handlers)
    assert by_caller == pytest.approx(truth, abs=0.02)
    assert table(capture.summary, "By endpoint")[2].endswith("% GET /heavy/{id}")
    assert b"secret" not in gzip.decompress(capture.path.read_bytes())


@pytest.mark.parametrize("major", [10, pytest.param(8, marks=pytest.mark.slow), 11])
def test_every_event(lab, major):
    service = Store(lab, major, ThreadPool_ForceMinWorkerThreads=8, **TIERS["tier 0"])
    service.rehearse(0.1, "Light")
    options = ["-e", "all", "-F", 2999, "--max-overhead", "none"]
    with lab.recording("-p", service.pid, *options) as capture:
        rehearse(service, capture, "Light")
        service.send(1, 0, "Trouble")
        service.send(2, 0, "Trouble")

    def by_endpoint(type):
        totals = capture.profile.by(
            type, lambda s: s.nearest("Store.Handlers.Trouble") and s.labels.get("endpoint", "none")
        )
        return totals[REQUESTS["Trouble"][1]], totals["none"]

    # The first request is the first call of its handler.
    for type in ("induced_gcs", "loh_objects", "exceptions"):
        assert by_endpoint(type) == (8, 0), type
    assert by_endpoint("gc_pauses") == (8, 0)
    for type in ("alloc_space", "delay", "off_cpu"):
        assert by_endpoint(type)[0] > 0, type


def test_an_inlined_action_is_named(lab):
    service = Store(lab, 10, **TIERS["optimised"])
    service.rehearse(0, "Search")
    with lab.recording("-p", service.pid, "-e", "cpu", "-F", 999) as capture:
        rehearse(service, capture, "Search")
    searching = [
        sample
        for sample in capture.profile.samples
        if "endpoint" in sample.labels and "SpanHelpers." in sample.stack[0]
        if sample.nearest("lambda_method")
    ]
    assert searching
    for sample in searching:
        place = sample.stack.index(sample.nearest("lambda_method"))
        frame = sample.frames[place - 1]
        assert (frame.name, frame.file, frame.line) == (
            HANDLER,
            *marked("search", "Store/Handlers.cs"),
        )
    assert HANDLER in dotprof("report", capture.path, "--label", "endpoint=GET /orders/search")


def test_a_label_that_the_user_gives_stays(lab):
    service = Store(lab, 10)
    service.rehearse(0, "Now")
    with lab.recording("-p", service.pid, "-e", "cpu", "--label", "endpoint=blue") as capture:
        service.send(1, 0.3, "Now")
    assert {sample.labels["endpoint"] for sample in capture.profile.samples} == {"blue"}


def test_metrics_and_pushes(lab):
    service = Store(lab, 10, **TIERS["tier 0"])
    service.rehearse(0, "Now")
    with Pyroscope() as store_of_profiles:
        options = ["--listen", 0, "-F", 499, "--trace-ids", "--push", store_of_profiles.url]
        server = serve(lab, "-p", service.pid, *options)
        for _ in range(2):
            service.send(1, 0.2, "Now")
            server.profile()
        service.send(1, 0, "Trouble")
        server.profile()
        metrics = server.metrics()
        server.stop()
    assert metrics("dotprof_endpoint_cpu_seconds_total", endpoint="GET /now") > 0
    assert metrics("dotprof_endpoint_induced_gcs_total", endpoint="DELETE /trouble") == 4
    pushed = store_of_profiles.by("gc", "induced_gcs", lambda _, s: s.labels.get("endpoint"))
    assert pushed == {"DELETE /trouble": 4}
    keys = {k for push in store_of_profiles.pushes for s in push.profile.samples for k in s.labels}
    assert "trace_id" not in keys


@pytest.mark.parametrize("major", [10, 11])
def test_no_label_is_another_requests_among_many_threads_and_gcs(lab, major):
    service = Store(lab, major, GCgen0size=40000, ThreadPool_ForceMinWorkerThreads=8)
    with lab.recording("-p", service.pid, "-e", "cpu", "-F", 2999) as capture:
        service.rehearse(0, *MARKS)
        capture.await_passes()
        service.send(1, 0.7, *MARKS[:-1])
        service.send(2, 0.7, *MARKS)
    assert set(capture.profile.by("samples", store.verdict)) - {"missing"} == {None, "right"}
