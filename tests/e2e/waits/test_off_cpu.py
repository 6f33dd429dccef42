"""The time off the CPU is right, and says what was waited for."""

import time

import pytest

import matrix
import toolchain
from reports import table
from serving import serve
from source_lines import marked

REST = "Shop.Waits.Rest(int)"
KINDS = {
    "InMonitor": "lock",
    "InLock": "lock",
    "InReadLock": "lock",
    "InSemaphore": "semaphore",
    "InResult": "task",
    "InGetResult": "task",
    "InWaitAll": "task",
    "InSleep": "sleep",
    "InPipe": "io",
    "InSocket": "io",
    "InEvent": "other",
    "InPulse": "other",
    "InQueue": "idle",
}


def is_blocked(sample):
    return sample.labels["wait"] not in ("runnable", "throttled")


@pytest.mark.parametrize(
    "major, run", matrix.cells([(m, r) for m in (8, 10, 11) for r in range(10)], in_ci=[(10, 0)])
)
def test_long_waits_are_exact_beside_threads_that_switch_all_the_time(lab, major, run):
    app = lab.shop(major)
    app.do("MakeNoise")
    app.do("Stall 1 1")
    with lab.recording("-p", app.pid, "-e", "offcpu") as capture:
        slept = int(app.do("Stall 2 500")) + int(app.do("Stall 40 12"))
    profile = capture.profile
    assert profile.total("off_cpu", lambda s: REST in s.stack) == pytest.approx(slept, rel=0.02)
    sleeps = [s for s in profile.samples if REST in s.stack and s.labels["wait"] == "sleep"]
    assert sleeps and not any("estimated" in sample.labels for sample in sleeps)
    # The short ones are sampled, and eight threads sleep nearly all the time.
    ticks = profile.total("off_cpu", lambda sample: sample.labels["thread"] == "tick")
    assert ticks == pytest.approx(8e9 * profile.duration, rel=0.35)
    assert not capture.notes("loss")


@matrix.runtimes(toolchain.RUNTIMES, in_ci=(6, 8, 10, 11))
def test_kinds_of_waits_from_before_the_capture(lab, major):
    app = lab.shop(major)
    app.do("BlockInEveryWay")
    capture = lab.capture("-p", app.pid, "-e", "offcpu", "-d", "0.4")
    profile = capture.profile
    times = profile.by("off_cpu", lambda s: (s.labels["thread"], s.labels["wait"]))
    for thread, kind in KINDS.items():
        if thread != "InLock" or major >= 9:
            assert times[thread, kind] == pytest.approx(1e9 * profile.duration, rel=0.05), thread
    for sample in filter(is_blocked, profile.samples):
        thread = sample.labels["thread"]
        assert "[truncated]" not in sample.stack
        if thread in KINDS:
            assert sample.nearest("Shop.") == f"Shop.Blocked.{thread}()"
        elif not sample.nearest("Shop."):
            assert sample.labels["wait"] == "idle", (thread, sample.stack)

    rows = table(toolchain.run(toolchain.SANITIZED, "report", "--top", 99, capture.path), "Blocked")
    line = marked("semaphore", "Shop/Stalls.cs")[1]
    assert any(r.endswith(f"semaphore Shop.Blocked.InSemaphore() Stalls.cs:{line}") for r in rows)
    assert not any("System." in row or "InQueue" in row for row in rows)


@pytest.mark.parametrize(
    "major, server", matrix.cells([(m, s) for m in (8, 10, 11) for s in (0, 1)], in_ci=[(10, 1)])
)
def test_a_pause_is_not_blamed_on_the_code_that_it_stops(lab, major, server):
    app = lab.shop(major, gcServer=server)
    capture = lab.record_job(app, "PauseAnother 5", "-e", "offcpu")
    kinds = capture.profile.by(
        "off_cpu", lambda s: s.labels["thread"] == "victim" and is_blocked(s) and s.labels["wait"]
    )
    del kinds[False]
    assert kinds["gc"] > 0.9 * kinds.total()
    assert "stopped by garbage collections" in capture.summary
    assert "Shop.Cpu.Spin" not in capture.summary
    stopped = capture.profile.by(
        "off_cpu", lambda s: is_blocked(s) and "Shop.Cpu.Spin(int)" in s.stack and s.labels["wait"]
    )
    assert stopped.keys() <= {False, "gc"}


def test_time_on_the_run_queue_is_apart(lab):
    spinners = [lab.start("taskset", "-c", 0, toolchain.native(), "chain", 100) for _ in range(2)]
    pid = spinners[0].pid
    profile = lab.capture("-p", pid, "-e", "offcpu", "-d", 1).profile
    kinds = profile.by("off_cpu", lambda sample: sample.labels["wait"])
    assert kinds["runnable"] > 0.35e9 and kinds["runnable"] > 0.95 * kinds.total()
    assert not any("bpf" in name for name in profile.names())


def test_a_wait_is_shared_among_the_profiles_that_it_spans(lab):
    app = lab.shop()
    app.do("Stall 1 1")
    server = serve(lab, "-p", app.pid, "-e", "offcpu", "--listen", 0)
    app.process.stdin.write(b"Stall 1 1500\n")
    parts = []
    for _ in range(2):
        time.sleep(0.3)
        parts.append(server.profile("offcpu?client=a").total("off_cpu", lambda s: REST in s.stack))
    slept = int(app.process.stdout.readline().split()[1])
    parts.append(server.profile("offcpu?client=a").total("off_cpu", lambda s: REST in s.stack))
    server.stop()
    assert parts[0] > 0 and sum(parts) == pytest.approx(slept, rel=0.02)


def test_waits_that_end_with_their_process_have_names(lab):
    command = [toolchain.host(10), toolchain.built("Shop"), "BlockInEveryWay", "Stall 1 1500"]
    profile = lab.capture("-e", "offcpu", "--", *command).profile
    callers = profile.by("off_cpu", lambda sample: sample.nearest("Shop."))
    assert callers[REST] > 1.49e9 and callers["Shop.Blocked.InSleep()"] > 1.49e9


def test_too_many_long_waits_are_sampled_and_told(lab):
    app = lab.shop()
    app.do("Doze 100 10")
    options = ["-e", "offcpu", "--max-overhead", "0.1%", "-d", 1.5]
    capture = lab.capture("-p", app.pid, *options)
    assert capture.notes("loss", text="waits of 10 ms or more were passed over")
    dozing = capture.profile.by(
        "off_cpu", lambda s: s.labels["thread"] == "dozer" and s.labels.get("estimated", "false")
    )
    assert dozing["true"] + dozing["false"] == pytest.approx(
        100e9 * capture.profile.duration, rel=0.4
    )
