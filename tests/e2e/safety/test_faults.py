"""dotprof, its target or the machine fails at a bad moment."""

import base64
import os
import random
import re
import resource
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import resources
import toolchain
from altered_runtimes import runtime_code
from guest import Guest, kernel
from lab import OWN_NAMESPACE, TIMEOUT, App, read_line, wait_until
from pprof import Profile
from serving import Server, serve
from shop import TRIM, WORK, WORKER, caller, renamed_shop
from spin import CART
from toolchain import RELEASE, SANITIZED, native


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def assert_works(app):
    assert app.do("Work cpu 1") == "196418"
    assert app.do("Collect 1 1") == "2"


def sockets(pid):
    return sum("scm_fds" in text for text in resources.descriptors(pid))


def assert_sessions_end_after_a_kill(lab, app, own_sockets):
    """The runtime allows 64, and notices a closed socket when it next writes to it."""
    capture = lab.launch("-p", app.pid, "-e", "all", binary=RELEASE).await_start()
    assert sockets(app.pid) > own_sockets
    capture.process.kill()

    def have_ended():
        for job in ("AllocateSmall 20000", "Throw 1 1", "WaitForLock Monitor 1 20"):
            app.do(job)
        return sockets(app.pid) == own_sockets

    wait_until(have_ended)


@pytest.mark.parametrize(
    "major, is_idle, count", [(10, False, 4), slow(10, False, 200), slow(8, True, 200)]
)
def test_killed_at_a_random_moment(lab, major, is_idle, count):
    app, choices = lab.shop(major), random.Random(count)
    assert_works(app)
    code, own_sockets = runtime_code(app.pid), sockets(app.pid)
    files = set(lab.directory.iterdir())
    options = ["-p", app.pid, "-e", "all", "-d", "50ms"]
    start = time.monotonic()
    files.add(lab.capture(*options, binary=RELEASE).path)
    lifetime, most_sessions, written = time.monotonic() - start, 0, 0
    for _ in range(count):
        capture = lab.launch(*options, binary=RELEASE)
        end = time.monotonic() + choices.uniform(0, lifetime)
        while not is_idle and time.monotonic() < end - 0.05:
            assert app.do("Work cpu 1") == "196418"
            app.do("AllocateSmall 20000")
            app.do("Throw 1 1")
        time.sleep(max(0, end - time.monotonic()))
        capture.process.kill()
        capture.process.communicate(timeout=TIMEOUT)
        for path in set(lab.directory.iterdir()) - files:
            assert path == capture.path and Profile(path.read_bytes()).types
            path.unlink()
            written += 1
        wait_until(lambda: runtime_code(app.pid) == code)
        most_sessions = max(most_sessions, sockets(app.pid) - own_sockets)
    print(f"{count} kills, {written} whole files, at most {most_sessions} sessions at once")
    assert most_sessions <= 16
    assert_sessions_end_after_a_kill(lab, app, own_sockets)
    capture = lab.record_job(app, "Allocate 3", "-e", "alloc")
    assert capture.profile.total("alloc_space") and not capture.notes("events-missing")
    assert_works(app)


@pytest.mark.parametrize("call", ["fsync", "linkat"])
def test_killed_while_writing(lab, call):
    strace = ["strace", "-o", "/dev/null", "-e", f"inject={call}:signal=KILL:error=EIO"]
    options = ["-p", lab.start("sleep", 100).pid, "-d", "1ms"]
    assert lab.launch(*options, binary=RELEASE, prefix=strace).process.wait() == -signal.SIGKILL
    assert not list(lab.directory.iterdir())


def test_stopped_dotprof_does_not_hold_up_its_target(lab):
    """The job's events are many times what the session's socket and buffer hold."""
    app = lab.shop()
    with lab.recording("-p", app.pid, "-e", "all", "--max-overhead", "none") as capture:
        with lab.stopped(capture.process):
            app.do("Throw 20000 0")
            assert_works(app)
    assert capture.profile.total("exceptions") == 20000
    assert capture.profile.total("induced_gcs") == 2


def test_target_exits_during_attach(lab):
    """strace holds dotprof at a step of attaching, and meanwhile the target goes."""
    for call, number in (
        ("pidfd_open", 1),
        ("clone", 4),  # after two children and the log's thread: it has found the runtime
        ("sendmsg", 1),  # to the relay
    ):
        app = lab.shop()
        capture = launch_held_at(lab, call, number, "-p", app.pid)
        app.process.kill()
        app.process.wait()
        release(capture).finish()


def launch_held_at(lab, call, number, *options):
    """Stopped as that system call returns."""
    strace = ["strace", "-o", "trace", "-e", f"inject={call}:signal=STOP:when={number}"]
    trace = lab.directory / "trace"
    trace.write_text("")
    capture = lab.launch(*options, binary=RELEASE, prefix=strace)
    wait_until(lambda: "stopped by SIGSTOP" in trace.read_text() or capture.process.poll())
    [capture.pid] = resources.children(capture.process.pid)
    return capture


def release(capture):
    os.kill(capture.pid, signal.SIGCONT)
    return capture


def finish_with_probes(capture, app):
    """The runtime may have come after the capture's start, and its probes later still."""
    wait_until(lambda: sockets(app.pid) > 1)  # a session is the last step
    app.do(WORK)
    assert_works(app)
    os.kill(capture.pid, signal.SIGINT)
    profile = capture.finish().profile
    assert WORKER in profile.names() and profile.total("induced_gcs") == 2
    return profile


def test_target_forks_and_execs_during_attach(lab):
    shop = f"{toolchain.host(10)} {toolchain.built('Shop')}"
    shell = lab.start("sh", "-c", f"read go; {native()} sort 0.05; exec {shop}")
    capture = launch_held_at(lab, "perf_event_open", 2 * os.cpu_count(), "-p", shell.pid)
    shell.stdin.write(b"\n")
    app = App(shell)
    release(capture).await_start()
    assert "compare" not in finish_with_probes(capture, app).names()


def test_probed_target_forks_and_execs(lab):
    app = lab.shop()
    with lab.recording("-p", app.pid) as capture:
        assert app.do("ForkAndExec 5") == "5"
        assert_works(app)
    assert capture.profile.total("induced_gcs") == 2


@contextmanager
def frozen(pid):
    version_1 = Path("/sys/fs/cgroup/freezer")
    group = (version_1 if version_1.is_dir() else version_1.parent) / f"dotprof-test-{pid}"
    name, on, off = (
        ("freezer.state", "FROZEN", "THAWED") if version_1.is_dir() else ("cgroup.freeze", "1", "0")
    )
    group.mkdir()
    try:
        (group / "cgroup.procs").write_text(str(pid))
        (group / name).write_text(on)
        yield
    finally:
        (group / name).write_text(off)
        (group.parent / "cgroup.procs").write_text(str(pid))
        group.rmdir()


@pytest.mark.slow
def test_target_is_frozen_during_attach(lab):
    app = lab.shop()
    with frozen(app.pid):
        assert lab.capture("-p", app.pid, "-d", 0.1).notes("events-missing", text="did not answer")
        capture = lab.launch("-p", app.pid).await_start()
    assert_works(app)
    assert capture.stop().profile.total("induced_gcs") == 2


@pytest.mark.parametrize("major, count", [(10, 2), *(slow(m, 10) for m in toolchain.RUNTIMES)])
def test_attach_in_the_runtimes_first_milliseconds(lab, major, count):
    shop = f"{toolchain.host(major)} {toolchain.built('Shop')}"
    for step in range(count):
        shell = lab.start("sh", "-c", f"read go; exec {shop}")
        capture = launch_held_at(
            lab, "perf_event_open", 2 * os.cpu_count(), "-p", shell.pid, "-e", "all"
        )
        shell.stdin.write(b"\n")
        time.sleep(0.06 * step / count)
        release(capture).await_start()
        finish_with_probes(capture, App(shell))
        shell.stdin.close()
        assert shell.wait() == 0


def test_processes_that_have_gone_leave_no_entries(lab):
    """Some are first seen between their exec and their first mapping."""
    script = "for i in $(seq 1000); do /bin/true; done; echo done; read end"
    capture = lab.launch("-e", "cpu,offcpu", "--", "sh", "-c", script, binary=toolchain.RELEASE)
    assert read_line(capture.process.stdout) == "done"

    def has_only_the_shell():
        counts = resources.hash_maps(capture.process.pid)
        return counts["unwind_processe"] == counts["scope_pids"] == 1 >= counts["sleepers"]

    wait_until(has_only_the_shell)
    capture.process.stdin.write(b"\n")
    capture.finish()


def test_pid_is_reused(lab):
    """In a PID namespace of its own, where the next pid can be chosen."""
    script = f"""at() {{
            until echo 999 >/proc/sys/kernel/ns_last_pid; sh -c "[ \\$\\$ = 1000 ] && exec $1"
            do :; done
        }}
        {SANITIZED} serve --listen 0 -F 499 &
        read go
        at "{native()} chain 0.2"
        at "{toolchain.host(10)} {toolchain.built("Shop")}"
        at "{native()} sort 0.2"
        echo; wait"""
    shell = lab.start(*OWN_NAMESPACE, "sh", "-c", script, stderr=subprocess.PIPE)
    server = Server(shell)
    shell.stdin.write(b"\n")
    app = App(shell)
    server.profile()  # by its answer, dotprof has caught up
    app.do(WORK)
    app.do("Collect 3 0")
    server.profile()
    shell.stdin.close()
    read_line(shell.stdout)
    profile = server.profile()
    for name, process in ((CART, "spin"), (WORKER, "Shop"), ("compare", "spin")):
        labels = [sample.labels for sample in profile.samples if name in sample.stack]
        assert {(each["pid"], each["process"]) for each in labels} == {(1000, process)}
    assert profile.total("induced_gcs") == 3


def test_closed_pipes(lab):
    options = ["-p", lab.start(native(), "chain", 100).pid, "-d", 0.2]
    process = lab.start(SANITIZED, "-o", "-", *options, stderr=subprocess.PIPE)
    process.stdout.close()
    errors = process.stderr.read().decode()
    assert process.wait() == 1 and "Broken pipe" in errors
    rescued = Path(re.search("saved the profile as (.*) instead", errors)[1])
    assert CART in Profile(rescued.read_bytes()).names()

    capture = lab.launch(*options)
    capture.process.stderr.close()
    assert capture.process.wait() == 0
    assert CART in Profile(capture.path.read_bytes()).names()


def end_of(capture):
    """Whether there is a profile. If not, there is an error message."""
    capture.output, errors = (
        each.decode() for each in capture.process.communicate(timeout=TIMEOUT)
    )
    assert capture.process.returncode in (0, 1), errors
    capture.summary = errors
    if capture.process.returncode:
        assert "dotprof: " in errors and not capture.path.exists()
        return False
    capture.profile = Profile(capture.path.read_bytes())
    return True


@pytest.mark.parametrize("step", [29, slow(1)])
def test_few_descriptors(lab, step):
    app = lab.shop()
    app.process.stdin.write(b"Work cpu 1000000\n")
    outcomes = set()
    for limit in range(5 + 4 * os.cpu_count() + 119, 4, -step):
        prefix = ["prlimit", f"--nofile={limit}"]
        capture = lab.launch("-p", app.pid, "-d", 0.1, "-F", 999, binary=RELEASE, prefix=prefix)
        outcomes.add(is_written := end_of(capture))
        if is_written and capture.profile.samples and WORKER not in capture.profile.names():
            assert "open files" in capture.summary, capture.summary
        assert is_written or "recording" not in capture.summary, capture.summary
    assert outcomes == {True, False}


@pytest.mark.parametrize("count", [3, slow(150)])
def test_failed_allocations(lab, count):
    flags = ["-D_GNU_SOURCE", "-shared", "-fPIC"]
    library = toolchain.compiled("failing_malloc.so", "gcc", "failing_malloc.c", *flags)
    app = lab.shop()
    app.process.stdin.write(b"StormWithRareEvents 1000000\n")

    def launch(**settings):
        env = {"LD_PRELOAD": library, **{f"FAIL_{k}": v for k, v in settings.items()}}
        return lab.launch("-p", app.pid, "-e", "all", "-d", 0.1, "-F", 999, binary=RELEASE, env=env)

    total, survived, seed = int(launch().finish().output.split()[0]), 0, 0
    while seed < count or (not survived and seed < 60):
        after = total * (seed % count) // count
        capture = launch(AFTER=after, ODDS=(30, 300, 3000)[seed % 3], SEED=seed)
        seed += 1
        survived += end_of(capture) and int(capture.output.split()[1]) > 0
    print(f"{survived} of {seed} captures gave a profile though allocations failed")
    assert app.process.poll() is None
    assert survived >= max(1, count // 10)


@pytest.mark.slow
def test_cpu_goes_offline_and_comes_back(lab):
    guest = Guest(lab.directory)
    guest.add(Path("/bin/busybox"), "bin/busybox")
    guest.add(RELEASE, "dotprof")
    guest.add(native(), "spin")
    guest.add_libraries_of(RELEASE)
    console = guest.boot("x86", kernel("6.1"), "hotplug_init.sh")
    assert "dotprof: wrote" in console, console
    profile = Profile(base64.b64decode(re.search("<host>(.*)</host>", console, re.S)[1]))
    for name in (CART, "compare", "handle"):
        assert profile.total("samples", lambda sample: name in sample.stack) > 50, name
    assert any("a CPU came online" in comment for comment in profile.comments)


def test_process_that_starts_while_descriptors_are_short_is_taken_in_later(lab):
    program = renamed_shop(lab)
    server = serve(lab, "--listen", 0, "--comm", program.stem, "-F", 499, binary=RELEASE)
    server.profile()
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    app = lab.app(toolchain.host(10), program)
    app.do("Sleep 0 1500")
    unprobed = runtime_code(app.pid)
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, limits)

    wait_until(lambda: runtime_code(app.pid) != unprobed)  # though it is idle by now
    server.profile()
    app.do("Collect 1 0")
    assert server.profile().by("induced_gcs", caller) == {TRIM: 1}
    server.await_line("[open-files]")
    server.stop()
