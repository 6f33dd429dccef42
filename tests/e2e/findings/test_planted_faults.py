"""A realistic service with one fault at a time: the findings name its line, and no other code."""

import shutil
import tempfile
import time
from pathlib import Path

import pytest

import clinic
from clinic import Clinic
from lab import Lab, wait_until
from limited import limited, memory_limited
from reports import as_json, dotprof, findings, rows
from source_lines import marked

# By fault: the rules that may name it, the guilty method, and the endpoint.
FAULTS = {
    "hot-spot": ("hot-spot", "Clinic.Risk.ScoreAsync(", "GET /risk"),
    "regex": ("regex", "Clinic.Names.IsValid(", "GET /names/{name}"),
    "semaphore-queue": ("semaphore-queue", "Clinic.Schedule.ReserveAsync(", "GET /rooms"),
    "slow-call": ("slow-call", "Clinic.Laboratory.FetchAsync(", "GET /results"),
    "handler-leak": ("handler-leak", "Clinic.Display.Show(", "GET /board"),
    "static-cache": ("leak", "Clinic.Cards.Find(", "GET /patients/{id}"),
    "native-leak": ("native-leak", "Clinic.Scans.Decode(", "GET /scans/{id}"),
    "large-objects": ("large-objects", "Clinic.Scans.Render(", "GET /scans/{id}"),
    "induced-gcs": ("induced-gcs", "Clinic.Housekeeper.ExecuteAsync(", None),
    "exceptions": ("exceptions", "Clinic.Prescriptions.ReadDose(", "GET /doses/{text}"),
    "lock-convoy": ("lock-convoy", "Clinic.Ledger.Charge(", "GET /charges"),
    "sync-over-async": ("starvation sync-over-async", "Clinic.Insurance.GetRate(", "GET /legacy"),
    "blocking": ("starvation blocking", "Clinic.Archive.Read(", "GET /archive"),
    "long-await": ("long-await", "Clinic.Laboratory.FetchAsync(", "GET /results"),
    "gc-pressure": ("gc-pressure", "Clinic.Archive.Read(", "GET /archive"),
}
RARE = ["blocking", "long-await", "gc-pressure"]
LEAKS = ["handler-leak", "static-cache", "native-leak"]


@pytest.fixture(scope="module")
def service():
    lab = Lab(Path(tempfile.mkdtemp(prefix="dotprof-")))
    try:
        yield Clinic(lab).warm_up()
    finally:
        lab.close()
        shutil.rmtree(lab.directory)


@pytest.fixture
def shared(service):
    """It rests between tests, which may wait for one that runs alone."""
    yield service
    service.outside.do("leave")
    service.server.do("fault none")


def record(lab, service, seconds=2.5, growth=0, events="all"):
    with lab.recording("-p", service.pid, "-e", events) as capture:
        start = service.resident()
        time.sleep(seconds)
        wait_until(lambda: not growth or service.resident() >= start + growth)
    return capture


def place(finding):
    return finding.get("file"), finding.get("line")


def line_of(mark):
    return marked(mark, "Clinic/Services.cs")


def rules(capture):
    return [each["rule"] for each in findings(capture.path)]


@pytest.mark.alone
def test_a_healthy_service_has_none(lab, shared):
    shared.plant("none")
    capture = record(lab, shared)
    assert "\n\nFindings: none." in capture.summary, capture.summary
    assert rows(as_json(capture.path), "endpoints")
    owners = capture.profile.assemblies
    assert owners["application"] == ["Clinic.dll"]
    assert {"SQLitePCLRaw.provider.e_sqlite3.dll", "System.Private.CoreLib.dll"} <= set(
        owners["libraries"]
    )


@pytest.mark.alone
def test_a_short_burst(lab, shared):
    shared.plant("none")
    with lab.recording("-p", shared.pid, "-e", "all") as capture:
        time.sleep(1)
        planted = time.time_ns()
        shared.server.do("fault burst")
        time.sleep(2.5)
    [burst] = findings(capture.path)
    assert (burst["rule"], place(burst)) == ("burst", line_of("burst")), capture.summary
    assert -0.1e9 < capture.profile.start + burst["from_ns"] - planted < 0.5e9
    assert 0.3e9 < burst["to_ns"] - burst["from_ns"] < 1.5e9
    assert " CPU burst for " in capture.summary
    options = burst["advice"].split("`")[1].split()[2:]
    hottest = rows(as_json(*options, capture.path), "functions_by_self")[0]
    assert hottest["function"].startswith("Clinic.Housekeeper.Reindex(")


@pytest.mark.parametrize(
    "fault", [pytest.param(each, marks=[pytest.mark.slow] * (each in RARE)) for each in FAULTS]
)
def test_the_guilty_line(lab, shared, fault):
    names, method, endpoint = FAULTS[fault]
    shared.plant(fault)
    capture = record(lab, shared, growth=(fault in LEAKS) * (20 << 20))
    found = findings(capture.path)
    guilty = [each for each in found[:3] if place(each) == line_of(fault)]
    assert any(each["rule"] in names.split() for each in guilty), capture.summary
    assert all(each.get("endpoint") == endpoint for each in guilty), capture.summary
    assert all(each.get("function", method).startswith(method) for each in found), capture.summary
    assert all(each["text"] in capture.summary for each in found)
    assert f"(Services.cs:{line_of(fault)[1]})" in guilty[0]["text"]
    assert f"// at: {fault}\n" in dotprof("report", "--list", method, capture.path)


@pytest.mark.slow
@pytest.mark.alone
@pytest.mark.parametrize("fault", list(clinic.MORE))
def test_the_same_requests_without_the_fault(lab, shared, fault):
    shared.plant(fault, is_on=False)
    capture = record(lab, shared)
    assert rules(capture) == [], capture.summary


def test_a_deadlock(lab, shared):
    """The shared service does not recover from it."""
    shared.plant("deadlock")
    capture = record(lab, shared)
    first, *others = findings(capture.path)
    assert first["rule"] == "deadlock", capture.summary
    assert {place(first), place(first["related"])} == {line_of("deadlock"), line_of("deadlock too")}
    assert all("Ledger" in each.get("function", "Ledger") for each in others), capture.summary


def test_a_slow_start_and_throttling(lab):
    with limited(lab) as group:
        with lab.recording("--cgroup", group.directory, "-e", "all") as capture:
            service = Clinic(lab, group.prefix)
            service.visit(*clinic.USUAL)
            service.await_visits(50)
        assert rules(capture)[0] == "slow-start", capture.summary
        group.limit(0.05)
        capture = record(lab, service, seconds=2)
        group.limit(2)
    assert rules(capture)[0] == "throttling", capture.summary
    assert "a limit of 0.05 cores" in capture.summary


@pytest.mark.slow
def test_growth_without_a_line_and_near_the_limit(lab):
    with memory_limited(lab, 400 << 20) as prefix:
        service = Clinic(lab, prefix, GCHeapHardLimit="40000000").warm_up()
        service.plant("static-cache")
        capture = record(lab, service, growth=60 << 20, events="cpu,gc")
        assert rules(capture) == ["memory-growth"], capture.summary
        group = prefix[-1].parent
        [usage] = [*group.glob("memory.usage_in_bytes"), *group.glob("memory.current")]
        wait_until(lambda: service.resident() > 380 << 20 and int(usage.read_text()) > 380 << 20)
        service.outside.do("leave")
        capture = record(lab, service, seconds=1, events="cpu,gc")
        assert rules(capture)[0] == "memory-limit", capture.summary


@pytest.mark.slow
def test_a_long_pause_blames_nobody(lab):
    service = Clinic(lab, gcConcurrent=0).warm_up()
    service.server.do("fill 10")
    service.plant("long-pause")
    capture = record(lab, service, seconds=15, events="cpu,gc")
    [pause] = [each for each in findings(capture.path) if each["rule"] == "long-pause"]
    assert "function" not in pause and " GC pause of " in capture.summary
