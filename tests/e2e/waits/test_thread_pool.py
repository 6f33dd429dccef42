"""The thread pool's figures, and its starvation."""

import os
import re

import matrix
import toolchain
from lab import wait_until
from reports import dotprof, table
from serving import serve
from source_lines import marked

SIX_THREADS = {"ThreadPool_ForceMinWorkerThreads": 6, "ThreadPool_ForceMaxWorkerThreads": 6}


@matrix.runtimes(toolchain.RUNTIMES, in_ci=(6, 8, 10, 11))
def test_starvation(lab, major):
    app = lab.shop(major, **SIX_THREADS)
    app.do("Starve 1000 6")
    capture = lab.capture("-p", app.pid, "-e", "offcpu", "-d", 1)
    vitals = capture.profile.vitals[app.pid]
    threads, queued = map(int, app.do("PoolFigures").split())
    assert (vitals["pool_threads"], vitals["pool_queued"]) == (threads, queued)
    assert threads == 6 and queued >= 1000 - 6
    assert vitals["pool_blocked_most"] == 6
    assert f"Thread pool starved: Shop (pid {app.pid}) had 6 threads" in capture.summary
    title, first = table(capture.summary, "Blocked threads of the pool")[:2]
    line = marked("result", "Shop/Stalls.cs")[1]
    assert re.search(r", (5\.9|6\.0) threads on average", title)
    assert first.endswith(f"threads task Shop.Stalls.GetRate() Stalls.cs:{line}")


def test_growth_is_told_with_no_option(lab):
    app = lab.shop()
    with lab.recording("-p", app.pid, "--passive") as capture:
        app.do(f"Starve 1000 {os.cpu_count() + 6}")
        app.do("Relieve")
    most = capture.profile.vitals[app.pid]["pool_threads_most"]
    assert most >= os.cpu_count() + 6
    assert f"Shop (pid {app.pid}) grew from 0 to {most} threads" in capture.summary


def test_a_pool_that_lacks_cpu_time_is_not_starved(lab):
    app = lab.shop(**SIX_THREADS)
    app.do("Overload 1000")
    capture = lab.capture("-p", app.pid, "-e", "cpu,offcpu", "-d", 1)
    assert "work items queued: up to 994" in capture.summary
    assert "starved" not in capture.summary and "Blocked threads of the pool" not in capture.summary


def test_an_idle_pool_is_not_mentioned(lab):
    app = lab.shop()
    app.do("BurnAwaited 0.01")
    capture = lab.capture("-p", app.pid, "-d", 0.2)
    assert capture.profile.vitals[app.pid]["pool_threads"] and "pool" not in capture.summary


def test_serve(lab):
    app = lab.shop(**SIX_THREADS)
    server = serve(lab, "-p", app.pid, "--listen", 0, "--dump-on", "starvation", "--dump-dir", "d")
    app.do("Starve 100 6")
    wait_until(lambda: server.metrics() and server.lines("had a starved thread pool"))
    metrics = server.metrics()
    server.stop()
    assert metrics("dotprof_thread_pool_threads", pid=app.pid) == 6
    assert metrics("dotprof_thread_pool_queued_items", pid=app.pid) == int(
        app.do("PoolFigures").split()[1]
    )
    assert metrics("dotprof_thread_pool_starved_seconds_total") >= 0.5
    [path] = (lab.directory / "d").iterdir()
    assert path.name.endswith("Z-starvation.pb.gz")
    assert "Thread pool starved" in dotprof("report", path)
