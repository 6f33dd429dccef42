"""What every summary says of memory, and what `serve` does with it."""

import os
import re
from pathlib import Path

import pytest

import matrix
import toolchain
from lab import App, wait_until
from leaks import MEGABYTE
from limited import memory_limited
from reports import dotprof, table
from serving import serve

PARTS = "gc_heap jit_code loader_heaps malloc stacks files other".split()


def resident(app):
    return 1024 * int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{app.pid}/status").read_text())[1])


@matrix.runtimes(toolchain.RUNTIMES, in_ci=(6, 8, 11))
def test_part_that_grew_and_what_to_run(lab, major):
    app = lab.shop(major, gcServer=major % 2)
    for job, part, title, command in [
        ("LeakNative 80 0 4000", "malloc", "malloc", "dotprof -e native"),
        ("LeakLarge 800 1", "gc_heap", "GC heap", "dotprof heap -d 30s"),
    ]:
        before = resident(app)
        capture = lab.record_job(app, job, "-e", "cpu")
        vitals = capture.profile.vitals[app.pid]
        assert vitals["resident_bytes_first"] == pytest.approx(before, abs=8 * MEGABYTE)
        assert vitals["resident_bytes"] == pytest.approx(resident(app), abs=8 * MEGABYTE)
        parts = sum(vitals[f"{name}_bytes"] for name in PARTS)
        assert parts == pytest.approx(vitals["resident_bytes"], rel=0.03)
        grown = vitals[f"{part}_bytes"] - vitals[f"{part}_bytes_first"]
        assert grown == pytest.approx(80 * MEGABYTE, rel=0.15)
        first, second = table(dotprof("report", capture.path), "Memory")
        assert first.startswith(f"Memory: Shop (pid {app.pid}) grew from")
        assert second.startswith(f"{title} +") and f"`{command} -p {app.pid}`" in second
    assert "(large objects +76" in second
    assert vitals["jit_code_bytes"] + vitals["loader_heaps_bytes"] > 0 or major == 6


def test_limit_metrics_and_dump(lab):
    with memory_limited(lab, 300 << 20) as prefix:
        app = App(lab.start(*prefix, toolchain.host(10), toolchain.built("Shop")))
        dumps = ["--dump-on", " Memory > 50 % ", "--dump-dir", "dumps"]
        server = serve(lab, "-p", app.pid, "--listen", 0, *dumps)
        assert server.metrics()("dotprof_memory_limit_bytes", pid=app.pid) == 300 << 20
        assert not server.lines("memory limit")
        app.do("LeakNative 170 0 4000")
        wait_until(lambda: server.metrics() and server.lines("of its memory limit"))
        metrics = server.metrics()
        server.stop()
        assert metrics("dotprof_resident_bytes") == pytest.approx(resident(app), rel=0.05)
    assert 170 * MEGABYTE < metrics("dotprof_cgroup_memory_bytes") < 300 << 20
    assert metrics("dotprof_resident_part_bytes", part="malloc") > 170 * MEGABYTE
    assert 0 < metrics("dotprof_gc_heap_bytes") < 30 * MEGABYTE
    [name] = os.listdir(lab.directory / "dumps")
    assert name.endswith("Z-memory.pb.gz")
    assert re.search(
        r"uses \d\d% of a limit of 300.0 MiB", dotprof("report", lab.directory / "dumps" / name)
    )
