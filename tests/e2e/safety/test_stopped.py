"""A process goes on, answers other tools and exits, whatever holds dotprof."""

import os
import resource
import signal
import socket
import struct
from contextlib import contextmanager
from pathlib import Path

import pytest

import resources
import toolchain
from guest import Guest, kernel
from lab import NOTE_CODES, TIMEOUT, App, wait_until
from shop import caller
from toolchain import RELEASE

EVERY_EVENT = ["-e", "all", "--max-overhead", "none"]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def start(lab, major):
    """An application, and a job whose events are more than a socket holds."""
    host = ["unshare", "--net", toolchain.host(major)]  # as in a container
    if major in toolchain.OLD_VERSIONS:
        app = App(lab.start(*host, toolchain.built("Legacy")))
        return app, lambda: [app.do("") for _ in range(8)]
    app = lab.app(*host, toolchain.built("Shop"))
    return app, lambda: app.do("Throw 5000 0")


def relays(pid):
    return [c for c in resources.children(pid) if resources.read(c, "comm") == "dotprof-relay\n"]


@contextmanager
def stopped(pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    yield
    for pid in pids:
        os.kill(pid, signal.SIGCONT)


@contextmanager
def in_frozen_cgroup(pids, kind, name, on, off):
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [each[1] for each in mounts if kind in (each[2], *each[3].split(","))]
    if not roots:
        pytest.skip(f"this machine has no {kind} hierarchy")
    group = Path(roots[0]) / f"dotprof-test-{pids[0]}"
    group.mkdir()
    try:
        for pid in pids:
            (group / "cgroup.procs").write_text(str(pid))
        (group / name).write_text(on)
        yield
    finally:
        (group / name).write_text(off)

        def is_removed():
            for pid in (group / "cgroup.procs").read_text().split():
                (group.parent / "cgroup.procs").write_text(pid)
            try:
                group.rmdir()
            except OSError:  # a process that was killed in it is still exiting
                return False
            return True

        wait_until(is_removed)


HOLDS = {
    "stopped": lambda pid: stopped([pid]),
    "all-stopped": lambda pid: stopped([pid, *resources.children(pid)]),
    "frozen-v2": lambda pid: in_frozen_cgroup(
        [pid, *resources.children(pid)], "cgroup2", "cgroup.freeze", "1", "0"
    ),
    "frozen-v1": lambda pid: in_frozen_cgroup(
        [pid, *resources.children(pid)], "freezer", "freezer.state", "FROZEN", "THAWED"
    ),
}


def assert_answers_another_tool(lab, app):
    """It asks to stop a session that does not exist, which every version answers."""
    [path] = lab.directory.glob(f"dotnet-diagnostic-{app.pid}-*")
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(TIMEOUT)
        connection.connect(str(path))
        connection.sendall(b"DOTNET_IPC_V1\0" + struct.pack("<HBBHQ", 28, 2, 1, 0, 0))
        assert connection.recv(14, socket.MSG_WAITALL).startswith(b"DOTNET")


def assert_exits(app):
    app.process.stdin.close()
    assert app.process.wait(TIMEOUT) == 0


IN_CI = [("stopped", 10), ("frozen-v2", 10), ("frozen-v1", 10)]


@pytest.mark.parametrize(
    "hold, major",
    [
        (hold, major) if (hold, major) in IN_CI else slow(hold, major)
        for hold in HOLDS
        for major in [*toolchain.OLD_VERSIONS, *toolchain.RUNTIMES]
    ],
)
def test_target_exits_while_dotprof_is_held(lab, hold, major):
    app, flood = start(lab, major)
    capture = lab.launch("-p", app.pid, *EVERY_EVENT, binary=RELEASE).await_start()
    with HOLDS[hold](capture.process.pid):
        flood()
        assert_answers_another_tool(lab, app)
        assert_exits(app)
    capture.finish()
    assert "DOTNET_EnableDiagnostics" not in capture.summary


@pytest.mark.slow
def test_target_exits_on_an_older_kernel(lab):
    shop = toolchain.published("self-contained", "SelfContained=true")
    guest = Guest(lab.directory)
    guest.add(Path("/bin/busybox"), "bin/busybox")
    guest.add(RELEASE, "dotprof")
    guest.add(shop, "shop")
    guest.add_libraries_of(RELEASE, shop / "Shop", shop / "libcoreclr.so")
    console = guest.boot("x86", kernel("6.1"), "held_init.sh")
    assert console.count("the target ended with 0") == 3, console
    assert console.count("dotprof ended with 0") == 3, console


@pytest.mark.parametrize("hold", ["all-stopped", slow("frozen-v1")])
def test_session_that_was_cut_is_told_and_opened_again(lab, hold):
    app, flood = start(lab, 10)

    def count_sessions():
        return app.threads().count(".NET EventPipe") - 1

    def has_none():
        flood()
        return count_sessions() == 0

    with lab.recording("-p", app.pid, "-e", "exceptions", "--max-overhead", "none") as capture:
        with HOLDS[hold](capture.process.pid):
            wait_until(has_none)
        wait_until(lambda: count_sessions() == 1)
        capture.await_passes()
        app.do("Throw 0 7")
    assert capture.profile.by("exceptions", caller)["Shop.Faults.Reject(int)"] == 7
    assert capture.notes("events-missing", text="session ended early")


def test_time_out_that_cannot_be_set_is_told(lab):
    if "freezer" not in Path("/proc/self/cgroup").read_text():
        pytest.skip("this machine has no freezer of cgroup v1")
    strace = ["strace", "-o", "/dev/null", "-e", "inject=pidfd_getfd:error=EPERM"]
    capture = lab.capture("-p", lab.shop().pid, "-d", 0.1, binary=RELEASE, prefix=strace)
    assert capture.notes("session-open", text="pidfd_getfd")


def test_target_ends_by_sigterm_while_dotprof_is_suspended(lab):
    """A terminal sends its Ctrl-Z to the whole process group. No event is lost."""
    app, flood = start(lab, 10)
    capture = lab.launch("-p", app.pid, *EVERY_EVENT).await_start()
    [relay] = relays(capture.process.pid)
    os.kill(relay, signal.SIGTSTP)
    with lab.stopped(capture.process):
        flood()
        app.process.terminate()
        app.process.wait(TIMEOUT)
        assert resources.is_running(relay)
    assert capture.finish().profile.total("exceptions") == 5000
    assert not resources.is_running(relay)


def test_runtime_serves_others_after_a_stop_between_connecting_and_asking(lab):
    """The runtime has one thread for all tools, which waits for each command."""
    app, trace = lab.shop(), lab.directory / "trace"
    trace.write_text("")
    strace = ["strace", "-f", "-o", trace, "-e", "connect", "-e", "inject=connect:signal=STOP"]
    capture = lab.launch("-p", app.pid, binary=RELEASE, prefix=strace)
    wait_until(lambda: "stopped by SIGSTOP" in trace.read_text())
    [pid] = resources.children(capture.process.pid)
    try:
        os.kill(pid, signal.SIGSTOP)
        assert_answers_another_tool(lab, app)
        assert_exits(app)
    finally:
        os.kill(pid, signal.SIGKILL)


def test_relay_ends_with_a_killed_dotprof(lab):
    capture = lab.launch("-p", lab.shop().pid).await_start()
    [relay] = relays(capture.process.pid)
    assert "bpf-map" not in resources.maps(relay)
    capture.process.kill()
    wait_until(lambda: not resources.is_running(relay))


def launch_held_before_the_session(lab, app):
    """Stopped as it first reads the table in which it looks for the diagnostics socket."""
    trace = lab.directory / "trace"
    trace.write_text("")
    strace = ["strace", "-o", trace, "-P", "net/unix", "-e", "inject=openat:signal=STOP:when=1"]
    capture = lab.launch("-p", app.pid, "-e", "exceptions", binary=RELEASE, prefix=strace)
    wait_until(lambda: "stopped by SIGSTOP" in trace.read_text())
    [capture.pid] = resources.children(capture.process.pid)
    return capture


def test_process_that_exits_early_gets_no_advice(lab):
    app = lab.shop()
    capture = launch_held_before_the_session(lab, app)
    assert_exits(app)
    os.kill(capture.pid, signal.SIGCONT)
    assert capture.finish().notes("events-missing", text="it ended before")
    assert "DOTNET_EnableDiagnostics" not in capture.summary


@pytest.mark.parametrize("lack", ["descriptors", "relay"])
def test_session_is_tried_again(lab, lack):
    app = lab.shop()
    capture = launch_held_before_the_session(lab, app)
    limits = resource.prlimit(capture.pid, resource.RLIMIT_NOFILE)
    if lack == "descriptors":
        resource.prlimit(capture.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    else:
        os.kill(*relays(capture.pid), signal.SIGKILL)
    os.kill(capture.pid, signal.SIGCONT)
    if lack == "descriptors":
        wait_until(lambda: "EMFILE" in (lab.directory / "trace").read_text())
        resource.prlimit(capture.pid, resource.RLIMIT_NOFILE, limits)
    capture.await_start()
    wait_until(lambda: app.threads().count(".NET EventPipe") == 2)  # one is the session's
    app.do("Throw 7 0")
    os.kill(capture.pid, signal.SIGINT)
    assert capture.finish().profile.total("exceptions") == 7
    assert not capture.notes(*NOTE_CODES, text="are missing")
