"""A native host whose first thread exits, which leaves /proc/PID empty and ends its probes."""

import json
import os
import re
import signal
import time
from pathlib import Path

import pytest

import resources
import toolchain
from lab import App, read_line, wait_until
from shop import SHAPES, named_share
from toolchain import SANITIZED

EVENTS = ["-e", "cpu,gc,exceptions", "-F", 999]


class Host(App):
    """A running clr_host, under a name that no other process has."""

    def __init__(self, lab):
        program = toolchain.compiled("clr_host", "gcc", "clr_host.c", "-pthread")
        self.name = f"host{lab.directory.name[-8:]}"
        (lab.directory / self.name).symlink_to(program)
        arguments = [toolchain.framework(10), toolchain.built("Shop")]
        super().__init__(lab.start(lab.directory / self.name, *arguments))

    def start(self):
        self.process.stdin.write(b"start\n")
        assert read_line(self.process.stdout) == "ready"
        return self

    def end_oldest_thread(self):
        """Once the application runs."""
        self.process.send_signal(signal.SIGUSR1)
        assert read_line(self.process.stdout) == "done"

    def has_first_thread(self):
        return bool(Path(f"/proc/{self.pid}/maps").read_text())

    def newest_start(self, name):
        """When the newest thread of a name began, in seconds."""
        tasks = Path(f"/proc/{self.pid}/task").iterdir()
        stats = (resources.read(self.pid, f"task/{task.name}/stat") for task in tasks)
        ticks = (int(stat.rpartition(")")[2].split()[19]) for stat in stats if f"({name})" in stat)
        return max(ticks) / os.sysconf("SC_CLK_TCK")

    def work(self):
        for job in ("Collect 5 0", "Throw 4 0", "ShowShapes"):
            self.do(job)


def started_host(lab):
    host = Host(lab)
    host.do("load")
    return host.start()


def host_without_first_thread(lab):
    host = started_host(lab)
    host.end_oldest_thread()
    wait_until(lambda: not host.has_first_thread())
    return host


def assert_work_is_seen(capture, host, times=1):
    profile = capture.profile
    assert profile.by("induced_gcs", lambda s: s.nearest("Shop.")) == {
        "Shop.Memory.TrimCache(int)": 5 * times
    }
    thrown = profile.by("exceptions", lambda s: s.nearest("Shop."))
    assert thrown["Shop.Faults.TimeOut(int)"] == 4 * times
    assert SHAPES - profile.names() == set()
    assert named_share(profile) >= 0.99  # the GCs free the stubs that reflection has made
    assert profile.share(lambda s: s.nearest("Shop.") and "[truncated]" in s.stack) <= 0.005
    assert {(s.labels["process"], s.labels["pid"]) for s in profile.samples} == {
        (host.name, host.pid)
    }


def probes_of(capture):
    """The ids of dotprof's BPF links that are uprobes."""
    texts = resources.descriptors(capture.process.pid)
    uprobes = (text for text in texts if re.search("link_type:\t(perf|uprobe_multi)\n", text))
    return {re.search(r"link_id:\t(\d+)", text)[1] for text in uprobes}


def await_move(capture, end_thread):
    before = probes_of(capture)
    assert before
    end_thread()
    wait_until(lambda: not probes_of(capture) & before)
    capture.await_passes()


@pytest.mark.parametrize("option", ["--pid", "--comm"])
def test_first_thread_has_exited(lab, option):
    host = host_without_first_thread(lab)
    scope = [option, host.pid if option == "--pid" else host.name]
    (found,) = json.loads(toolchain.run(SANITIZED, "doctor", "--json", *scope))["processes"]
    assert (found["pid"], found["process"], found["runtime"]) == (host.pid, host.name, "CoreCLR")
    assert {event["works"] for event in found["events"].values()} == {"ok"}
    assert found["names"]["memory"]["works"] == "ok"
    with lab.recording(*scope, *EVENTS) as capture:
        host.work()
    assert_work_is_seen(capture, host)


def test_first_thread_exits_during_a_capture(lab):
    """Nothing is missed, since the probes are on a thread that lasts."""
    host = started_host(lab)
    with lab.recording("--pid", host.pid, *EVENTS) as capture:
        host.do("Collect 5 0")
        host.do("Throw 4 0")
        host.end_oldest_thread()
        host.work()
    assert_work_is_seen(capture, host, times=2)
    assert not capture.notes("probes-moved")


def test_each_thread_that_holds_the_probes_exits(lab):
    """The runtime is found before it has a thread of its own."""
    host = Host(lab)
    host.do("load")
    with lab.recording("--pid", host.pid, *EVENTS) as capture:
        await_move(capture, lambda: host.do("exit"))
        host.start()
        wait_until(lambda: host.threads().count(".NET EventPipe") > 1)
        await_move(capture, host.end_oldest_thread)
        host.work()
    assert_work_is_seen(capture, host)
    assert capture.notes("probes-moved")


def test_no_session_while_an_old_host_starts_its_runtime(lab):
    """With no second assembly, start-up counts as over 500 ms after the runtime's own start."""
    host = Host(lab)
    host.do("load")
    time.sleep(0.5)
    with lab.recording("--pid", host.pid, *EVENTS) as capture:
        host.do("begin")
        wait_until(lambda: host.threads().count(".NET EventPipe") > 1)
        delay = host.newest_start(".NET EventPipe") - host.newest_start(".NET Finalizer")
        host.start().work()
    assert round(delay, 2) >= 0.5
    assert_work_is_seen(capture, host)


def test_capture_ends_with_the_last_thread(lab):
    host = host_without_first_thread(lab)
    capture = lab.launch("--pid", host.pid, *EVENTS).await_start()
    host.work()
    os.kill(host.pid, signal.SIGKILL)
    assert capture.finish().profile.total("induced_gcs") == 5
    assert not capture.notes("probes-moved")
