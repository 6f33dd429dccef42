"""Whoever reads standard error has stopped reading."""

import fcntl
import os
import pty
import re
import signal
import socket
import termios
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from lab import TIMEOUT, read_line, wait_until
from pprof import Profile
from pyroscope import Pyroscope
from serving import fetch
from toolchain import SANITIZED, native


@contextmanager
def full(kind):
    """The two ends of something that takes no more bytes."""
    if kind == "terminal":
        reader, writer = pty.openpty()
        termios.tcflow(writer, termios.TCOOFF)
    else:
        pair = os.pipe() if kind == "pipe" else [end.detach() for end in socket.socketpair()]
        reader, writer = pair
        os.set_blocking(writer, False)
        with suppress(BlockingIOError):
            while True:
                os.write(writer, b"\n" * 4096)
        os.set_blocking(writer, True)
    with open(reader, "rb", buffering=0) as ours, open(writer, "wb", buffering=0) as theirs:
        yield ours, theirs


def listening_ports(pid):
    links = set()
    for entry in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            links.add(os.readlink(entry))
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    return [int(r[1][-4:], 16) for r in rows if r[3] == "0A" and f"socket:[{r[9]}]" in links]


def test_serve_writes_pushes_answers_and_ends(lab):
    """The log is a socket, as under systemd."""
    busy, out = lab.start(native(), "chain", 100), lab.directory / "out"
    with full("socket") as (_, log), Pyroscope() as store:
        options = ["-p", busy.pid, "--listen", 0, "--output-dir", out, "--interval", "1s"]
        options += ["--push", store.url, "--push-interval", "1s", "--retain-age", 3600]
        process = lab.start(SANITIZED, "serve", *options, stderr=log)
        wait_until(lambda: store.pushes and len(list(out.glob("dotprof-*"))) >= 2)
        [port] = listening_ports(process.pid)
        assert fetch(f"http://127.0.0.1:{port}/metrics")[0] == 200
        process.terminate()
        assert process.wait(TIMEOUT) == 0


def test_lines_that_were_dropped_are_counted(lab):
    """Each of these variables is worth a line."""
    strangers = {f"DOTPROF_{'X' * 200}{i}": 1 for i in range(3000)}
    idle = lab.start("sleep", 1000)
    with full("pipe") as (ours, log):
        options = ["-p", idle.pid, "--listen", 0]
        process = lab.start(SANITIZED, "serve", *options, env=strangers, stderr=log)
        log.close()
        wait_until(lambda: listening_ports(process.pid))
        process.terminate()
        text = ours.read().decode()
    assert process.wait(TIMEOUT) == 0
    lines = text.strip().splitlines()
    [lost] = map(int, re.findall(r"^dotprof: lost (\d+) lines of this log", text, re.M))
    assert all(line.startswith("dotprof: ") for line in lines) and lost > 1000
    # The lines that say where it listens and that it records may be among the lost.
    assert 0 <= text.count("dotprof: ignoring") + lost - len(strangers) <= 2


@pytest.mark.parametrize("kind", ["terminal", "socket"])
def test_record_writes_its_profile_and_ends(lab, kind):
    busy = lab.start(native(), "chain", 100)
    with full(kind) as (_, log):
        process = lab.start(SANITIZED, "-p", busy.pid, "-d", 0.3, stderr=log)
        assert process.wait(TIMEOUT) == 0
    assert "burn" in Profile((lab.directory / "dotprof.pb.gz").read_bytes()).names()


def test_a_pager_gets_the_whole_summary_after_dotprof_has_ended(lab):
    with full("pipe") as (ours, log):
        process = lab.start(SANITIZED, "--", native(), "chain", 0.3, stderr=log)
        log.close()
        assert process.wait(TIMEOUT) == 0
        text = ours.read().decode()
    assert re.fullmatch(r"\n+dotprof: recording .*burn.*\ndotprof: wrote [^\n]+\n", text, re.S)


def test_watch_ends_though_its_terminal_takes_no_more(lab):
    """A terminal that is writable may still have less room than a write needs."""
    app, (ours, theirs) = lab.shop(), pty.openpty()
    with open(ours, "rb", buffering=0) as terminal, open(theirs, "wb") as output:
        options = ["-p", app.pid, "--json", "--max-overhead", "none"]
        process = lab.start(SANITIZED, "watch", *options, stdout=output, stderr=output)
        assert "watching" in read_line(terminal)
        app.do("Collect 500 0")
        process.send_signal(signal.SIGTERM)
        assert process.wait(TIMEOUT) == 1
        assert not fcntl.fcntl(output, fcntl.F_GETFL) & os.O_NONBLOCK
