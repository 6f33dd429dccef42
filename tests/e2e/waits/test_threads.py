"""`dotprof threads`."""

import json
import re
import time
from collections import Counter

import pytest

import matrix
import toolchain
from booking import MARKS, Booking
from lab import OWN_NAMESPACE, TIMEOUT, wait_until
from pprof import Profile
from reports import dotprof, refusal, table
from resources import children
from source_lines import marked

PAIRS = [("Monitor", "Monitor"), ("Monitor", "Lock"), ("Lock", "Lock")]
EVERY = [(m, *pair) for m in toolchain.RUNTIMES for pair in (PAIRS if m >= 9 else PAIRS[:1])]
QUICK = [(6, *PAIRS[0]), (8, *PAIRS[0]), (10, *PAIRS[1]), (11, *PAIRS[1])]


def survey(pid, *options):
    found = json.loads(dotprof("threads", "-p", pid, "--json", *options))
    [process] = found["processes"]
    assert not found["notes"]
    return process


def named(process):
    return {thread["name"]: thread for thread in process["threads"]}


def own_line(thread, prefix="Shop."):
    frame = next(frame for frame in thread["stack"] if frame["name"].startswith(prefix))
    return frame.get("file"), frame.get("line")


def assert_deadlock(process):
    debit, credit, behind = map(named(process).get, ["debit", "credit", "behind"])
    assert [sorted(cycle) for cycle in process["deadlocks"]] == [
        sorted([debit["id"], credit["id"]])
    ]
    assert [each["holder"] for each in (debit, credit, behind)] == [
        each["id"] for each in (credit, debit, debit)
    ]
    for thread in (debit, credit):
        assert thread["state"] == "lock"
        assert own_line(thread) == marked(thread["name"], "Shop/Locks.cs")


@pytest.mark.parametrize("major, first, second", matrix.cells(EVERY, in_ci=QUICK))
def test_deadlock(lab, major, first, second):
    app = lab.shop(major, EnableDiagnostics=0)
    before = time.monotonic()
    app.do(f"Embrace {first} {second} 0")
    blocked = time.monotonic()
    app.do("Compact")
    time.sleep(0.2)
    asked = time.monotonic()
    process = survey(app.pid, "-o", lab.directory / "hang.pb.gz")
    assert_deadlock(process)
    types = {"Monitor": "Shop.Gate", "Lock": "System.Threading.Lock"}
    threads = named(process)
    assert (threads["credit"]["lock"], threads["debit"]["lock"]) == (types[first], types[second])
    assert asked - blocked - 0.05 < threads["debit"]["waited_ns"] / 1e9 < time.monotonic() - before

    rows = table(dotprof("report", lab.directory / "hang.pb.gz"), "Deadlock")
    lines = {f"Locks.cs:{marked(name, 'Shop/Locks.cs')[1]}" for name in ("debit", "credit")}
    assert len(rows) == 5 and {rows[2].split()[-1], rows[4].split()[-1]} == lines


@matrix.runtimes([8, 10, 11], in_ci=(10,))
def test_deadlock_in_a_container(lab, major):
    app = lab.app(*OWN_NAMESPACE, toolchain.host(major), toolchain.built("Shop"))
    app.do(f"Embrace Monitor {'Lock' if major > 8 else 'Monitor'} 0")
    assert_deadlock(survey(*children(app.pid)))


@matrix.runtimes([8, 10, 11], in_ci=(10,))
def test_no_deadlock_where_there_is_none(lab, major):
    app = lab.shop(major)
    app.do("BlockInEveryWay")
    app.do("Embrace Monitor Monitor 1000000")  # one of its waits has a time-out
    app.do("TakeInOrder Monitor 8")
    app.do(f"TakeInOrder {'Lock' if major > 8 else 'Monitor'} 8")
    for _ in range(3):
        process = survey(app.pid)
        threads = named(process)
        assert not process["deadlocks"] and threads["credit"]["holder"] == threads["debit"]["id"]
        assert threads["InMonitor"]["holder"] == app.pid
        assert not any("holder" in threads[name] for name in ("InPulse", "InSemaphore", "InResult"))


def test_a_holder_is_shown_where_it_holds_the_lock(lab):
    app = lab.shop()
    app.do("TakeTurns")
    places = []

    def has_seen_enough():
        threads = {thread["id"]: thread for thread in survey(app.pid)["threads"]}
        holders = [threads[each["holder"]] for each in threads.values() if "holder" in each]
        places.extend(str(holder["stack"]) for holder in holders if holder["name"] == "spinner")
        return len(places) >= 6

    wait_until(has_seen_enough)
    assert all("Shop.Locks.Rebuild(" in place for place in places)


def dotnet_stack(lab, app):
    """The methods of each thread, leaf first."""
    tool = next(toolchain.package("dotnet-stack", "9.0.661903").rglob("dotnet-stack.dll"))
    run = lab.start("dotnet", "--roll-forward", "Major", tool, "report", "-p", app.pid)
    text = run.communicate(timeout=TIMEOUT)[0].decode()
    assert run.returncode == 0, text
    return {
        int(id, 16): re.findall(r"!(?:[\w.]+[.+])?(\S+?)\(", stack)
        for id, stack in re.findall(r"Thread \(0x(\w+)\):\n(.*?)(?=\nThread |\Z)", text, re.S)
    }


@matrix.runtimes([8, 10, 11], in_ci=(10,))
def test_agrees_with_dotnet_stack(lab, major):
    app = lab.shop(major, TieredCompilation=0, ReadyToRun=0)
    app.do("BlockInEveryWay")
    app.do("Embrace Monitor Monitor 0")
    ours = {thread["id"]: thread for thread in survey(app.pid)["threads"]}
    theirs = dotnet_stack(lab, app)
    compared = 0
    for id, thread in ours.items():
        if not re.match("In|debit|credit|behind", thread["name"]):
            continue
        frames = [frame["name"] for frame in thread["stack"]]
        methods = [
            re.search(r"(\w+)(<.*>)?\(", name)[1]
            for name in frames
            if name.startswith(("System.", "Shop.", "Interop.")) and "[lambda" not in name
        ]
        expected = [name.rpartition(".")[2] for name in theirs[id] if "b__" not in name]
        assert methods == expected, (thread["name"], frames, theirs[id])
        compared += 1
    assert compared >= 15


def test_starved_pool_and_threads_that_never_stand_still(lab):
    app = lab.shop(ThreadPool_ForceMinWorkerThreads=6, ThreadPool_ForceMaxWorkerThreads=6)
    app.do("Starve 100 6")
    app.do("MakeNoise")
    queued = app.do("PoolFigures").split()[1]
    app.process.stdin.write(b"Burn 100\n")
    path = lab.directory / "threads.pb.gz"
    text = dotprof("threads", "-p", app.pid, "-o", path)
    assert f"Thread pool starved: 6 threads, 6 blocked; {queued} work items queued" in text
    assert "Stalls.cs:%d" % marked("result", "Shop/Stalls.cs")[1] in "".join(
        table(text, "6 threads: task")
    )
    assert text == dotprof("report", path)
    samples = Profile(path.read_bytes()).samples
    assert Counter(s.labels["thread"] for s in samples if s.nearest("Shop.")) == {
        ".NET TP Worker": 6,
        "tick": 8,
        "ping": 1,
        "pong": 1,
        "dotnet": 1,
    }
    [main] = [sample for sample in samples if sample.labels["thread_id"] == app.pid]
    assert main.nearest("Shop.Jobs.Burn") and main.labels.get("wait") in (None, "runnable")


def test_any_process_and_none(lab):
    sleeper = lab.start("sleep", 100)
    [thread] = survey(sleeper.pid)["threads"]
    assert thread["state"] == "sleep" and "clock_nanosleep" in str(thread["stack"])
    result = toolchain.attempt(*OWN_NAMESPACE, toolchain.SANITIZED, "threads")
    assert (result.returncode, result.stdout) == (1, "") and "no .NET process" in result.stderr
    assert "cannot write" in refusal("threads", "-p", sleeper.pid, "-o", "/no/such/place")


@matrix.runtimes([6, 8, 10, 11], in_ci=[10])
def test_requests_that_hang_in_an_await(lab, major):
    service = Booking(lab, major)
    service.park("1", ["semaphore"] * 7 + ["all"] * 3 + ["blocked"])
    service.server.do("park source source")
    found = Counter()
    for group in survey(service.pid)["pending"]:
        line = MARKS.get(own_line(group, "Booking."))
        assert "estimated" not in group
        assert group.get("endpoint") == ("GET /parked/{way}" if group["request"] else None)
        found[line, group["state"], group["request"]] += group["count"]
    assert found["semaphore", "semaphore", True] == 7 + 3
    assert found["delay", "sleep", True] == 3
    assert found["source", "task", False] == 2
    assert sum(count for (_, _, is_request), count in found.items() if is_request) == 7 + 6 + 1

    path = lab.directory / "hang.pb.gz"
    text = dotprof("threads", "-p", service.pid, "-o", path)
    title = "7 pending requests: semaphore, in GET /parked/{way}\n"
    place = "Parked.cs:%d" % marked("semaphore", "Booking/Parked.cs")[1]
    assert place in text.split(title)[1].splitlines()[0]
    assert "1 pending request: running" in text and "of which 4 idle" in text
    assert dotprof("report", path) == text
