"""A process under a CPU limit. test_kernels.py has the same for cgroup v2."""

import os
import re
import time

import pytest

import toolchain
from lab import App, wait_until, with_mount
from limited import figures, limited
from reports import dotprof
from serving import serve


def start_shop(lab, group, *wrapper):
    app = App(lab.start(*group.prefix, *wrapper, toolchain.host(10), toolchain.built("Shop")))
    app.do("Burn 0.01")
    group.limit(0.2)
    return app


def record_burning(lab, group, app, *options, **settings):
    """While the process is stopped, the counts stand still once the period's timer has too."""

    def settled():
        last = [None]

        def is_unchanged():
            before, last[0] = last[0], group.stat()
            time.sleep(0.25)
            return before == last[0]

        wait_until(is_unchanged)
        return last[0]

    with lab.stopped(app.process):
        before = settled()
        capture = lab.launch("-p", app.pid, *options, **settings).await_start()
    app.do("Burn 1")
    with lab.stopped(app.process):
        after = settled()
        capture.stop()
    return capture, tuple(b - a for a, b in zip(before, after))


def test_figures_equal_those_of_the_cgroup(lab):
    with limited(lab) as group:
        app = start_shop(lab, group)
        capture, truth = record_burning(lab, group, app, "-e", "cpu,offcpu")
    assert figures(capture.profile.vitals[app.pid]) == truth and truth[1] > 0
    said = rf"CPU throttled: Shop \(pid {app.pid}\) in {truth[1]} of {truth[0]} periods, for .*; "
    for text in (capture.summary, dotprof("report", capture.path)):
        assert re.search(said + "the limit is 0.2 cores", text), text
    assert f"in {2 * truth[1]} of {2 * truth[0]} periods" in dotprof("report", *[capture.path] * 2)

    kinds = capture.profile.by(
        "off_cpu", lambda s: s.nearest("Shop.Jobs.Burn") and s.labels["wait"]
    )
    assert 0.25 * truth[2] < kinds["throttled"] <= 1.01 * truth[2]
    assert "held back by a CPU limit" in capture.summary


def test_from_a_container_that_sees_only_its_own_cgroups(lab):
    with limited(lab) as group:
        app = start_shop(lab, group)
        hidden = with_mount("-t tmpfs none /sys/fs/cgroup")
        hidden[-2] = hidden[-2].replace("mount ", "umount -R /sys/fs/cgroup && mount ", 1)
        capture, truth = record_burning(lab, group, app, "-e", "gc", prefix=hidden)
    assert figures(capture.profile.vitals[app.pid]) == truth and truth[1] > 0


def test_a_limit_that_is_not_reached_is_not_mentioned(lab):
    with limited(lab) as group:
        group.limit(50)
        capture = lab.capture("--", *group.prefix, toolchain.native(), "chain", 0.5)
    [vitals] = capture.profile.vitals.values()
    assert vitals["cpu_quota_ns"] == 5e9 and "throttled" not in capture.summary


def test_serve(lab):
    with limited(lab) as group:
        app = start_shop(lab, group)
        dumps = ["--dump-on", " Throttled > 10 % ", "--dump-dir", "dumps"]
        server = serve(lab, "-p", app.pid, "--listen", 0, *dumps)
        app.do("Burn 1")
        wait_until(lambda: server.metrics() and server.lines("was throttled in"))
        metrics = server.metrics()
        server.stop()
        assert (
            0 < metrics("dotprof_cpu_throttled_seconds_total", pid=app.pid) <= group.stat()[2] / 1e9
        )
    assert metrics("dotprof_cpu_limit_cores", process="Shop") == pytest.approx(0.2)
    assert (
        0 < metrics("dotprof_cpu_throttled_periods_total") <= metrics("dotprof_cpu_periods_total")
    )
    [name] = os.listdir(lab.directory / "dumps")
    assert name.endswith("Z-throttled.pb.gz")
    assert "CPU throttled: Shop" in dotprof("report", lab.directory / "dumps" / name)
