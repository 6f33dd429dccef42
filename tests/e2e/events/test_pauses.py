"""GCs and their pauses, against the runtime's own totals and a dotnet-trace recording."""

import re
import signal
import subprocess
from collections import Counter
from contextlib import contextmanager

import pytest

import matrix
import toolchain
from lab import TIMEOUT, wait_until

REASONS = {0: "alloc_small", 1: "induced", 4: "alloc_large", 5: "out_of_space_soh"}
REASONS |= {6: "out_of_space_loh", 7: "induced_not_forced", 10: "induced_compacting"}


def totals(app):
    return [int(word) for word in app.do("GcTotals").split()]


@contextmanager
def tracing(lab, app, lines):
    """Runs dotnet-trace, and then counts the lines that TraceFacts prints of its recording."""
    tool = next(toolchain.package("dotnet-trace", "9.0.661903").rglob("dotnet-trace.dll"))
    path = lab.directory / "app.nettrace"
    options = ["--providers", "Microsoft-Windows-DotNETRuntime:0x8001:5", "--rundown", "false"]
    command = ["dotnet", "--roll-forward", "Major", tool, "collect", "-p", app.pid, "-o", path]
    trace = lab.start(*command, *options, stdout=subprocess.DEVNULL)
    wait_until(lambda: trace.poll() is not None or path.exists())
    yield
    trace.send_signal(signal.SIGINT)
    assert trace.wait(TIMEOUT) == 0
    lines.update(toolchain.run("dotnet", toolchain.built("TraceFacts"), path).splitlines())
    assert lines["lost 0"]


def grouped(lines, kind, key):
    counts = Counter()
    for line, count in lines.items():
        if line.startswith(f"{kind} "):
            counts[key(*line.split()[1:])] += count
    return counts


@matrix.gc_modes([6, 8, 9, 10, 11], both_in_ci=(10,))
def test_gcs_equal_dotnet_traces(lab, major, server):
    app = lab.shop(major, gcServer=server, GCgen0size="0x400000")
    lines = Counter()
    with tracing(lab, app, lines):
        with lab.recording("-p", app.pid, "-e", "all", "--max-overhead", "none") as capture:
            app.do("Churn 4")
            app.do("AllocateUntilCollected 3")
            app.do("Throw 20 0")
            app.do("AllocateLarge 2")
            app.do("Collect 1 0")
        # dotprof has closed its sessions. The other one goes on as before.
        app.do("Throw 0 5")
        app.do("AllocateLarge 1")
    profile = capture.profile
    assert grouped(lines, "gc", lambda reason, generation, kind: kind)["BackgroundGC"] >= 4
    assert profile.by("gcs", lambda s: (s.labels["reason"], s.labels["generation"])) == grouped(
        lines, "gc", lambda reason, generation, kind: (REASONS[int(reason)], generation)
    )
    assert profile.by("gc_triggers", lambda s: s.labels["reason"]) == grouped(
        lines, "trigger", lambda reason: REASONS[int(reason)]
    )
    assert sorted(grouped(lines, "exception", str).values()) == [5, 20]
    assert grouped(lines, "tick", lambda type, size: type)["System.Double[,]"] == 3

    causes = profile.by("gc_triggers", lambda s: (s.labels["reason"], s.nearest("Shop.")))
    assert causes["induced_compacting", "Shop.Jobs.Churn(int)"] >= 4
    assert causes["alloc_small", "Shop.Memory.MakeOrders(int)"] >= 3
    assert {caller for reason, caller in causes if reason == "alloc_large"} <= {
        "Shop.Memory.MakeBuffers(int)",
        "Shop.Jobs.Churn(int)",
    }
    for sample in profile.having("gc_triggers"):
        assert sample.nearest("Shop."), "\n".join([str(sample.labels), *sample.stack])


@matrix.gc_modes([7, 8, 9, 10, 11], both_in_ci=(10, 11))
def test_pauses_equal_the_runtimes_total(lab, major, server):
    app = lab.shop(major, gcServer=server, GCgen0size="0x400000")
    app.do("Churn 1")
    before = totals(app)
    capture = lab.record_job(app, "Churn 6", "--passive", "-e", "gc")
    *counts, paused = (after - first for after, first in zip(totals(app), before))
    profile = capture.profile
    assert profile.total("gc_pause") == pytest.approx(paused, rel=0.1)
    generations = profile.by("gcs", lambda sample: int(sample.labels["generation"]))
    assert [generations[generation] for generation in range(3)] == counts
    assert profile.total("gc_pause", lambda s: s.nearest("Shop.")) > 0.95 * profile.total(
        "gc_pause"
    )
    # A background GC pauses twice.
    assert profile.total("gc_pauses") > profile.total("gc_triggers")
    for sample in profile.having("gc_pauses"):
        each = sample.values["gc_pause"] / sample.values["gc_pauses"]
        assert sample.labels["pause"] == pytest.approx(each, rel=0.006)
    assert re.search(
        r"GC pauses.*\n.*pauses +p50 +p99 +longest.*\n.*Shop", capture.summary
    ), capture.summary


@pytest.mark.parametrize("major", [6, 10, 11])
def test_other_suspensions_do_not_count(lab, major):
    app = lab.shop(major)
    with lab.recording("-p", app.pid, "-e", "gc") as capture:
        app.do("CountBytesPrecisely 200")
        app.do("Collect 1 1")
    assert capture.profile.total("gc_pauses") == 2


@pytest.mark.parametrize("major, server", [(6, 0), (8, 1), (10, 0), (11, 1)])
def test_no_gc_region_is_a_pause_without_a_gc(lab, major, server):
    """The runtime counts a GC for each, although it has room and collects nothing."""
    app = lab.shop(major, gcServer=server)
    app.do("EnterNoGcRegions 1")
    capture = lab.record_job(app, "EnterNoGcRegions 5", "-e", "gc")
    assert capture.answer == "5"
    assert capture.profile.by("gc_pauses", lambda sample: sample.nearest("Shop.")) == {
        "Shop.Jobs.EnterNoGcRegions(int)": 5
    }
    assert capture.profile.total("gc_triggers") == 0
    assert capture.profile.total("gcs") == 0
