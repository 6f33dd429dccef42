"""Options as people type them."""

import shutil

import pytest

from pprof import Profile
from serving import serve
from toolchain import SANITIZED, attempt, native


def dotprof(lab, *words):
    result = attempt(SANITIZED, *words, cwd=lab.directory)
    assert result.returncode == 0, result.stderr
    return result


def test_record_and_report(lab):
    busy = lab.start(native(), "chain", 100)
    options = ["-p", busy.pid, "-d", "0.2S", "-e", "CPU, GC", "-F", "500 Hz", "--names", "All"]
    options += ["--buffer-size", "8MB", "--max-overhead", "None", "--alloc-source", "Ticks"]
    assert "whatever its ending" not in dotprof(lab, *options, "-o", "X.PB.GZ").stderr
    profile = Profile((lab.directory / "X.PB.GZ").read_bytes())
    assert profile.period == 2_000_000 and 0.2 <= profile.duration
    assert {"cpu", "gcs"} <= dict(profile.types).keys() and "loh_space" not in dict(profile.types)

    assert dotprof(lab, "report", "-o", "X.HTML", "X.PB.GZ").stderr == ""
    page = dotprof(lab, "report", "--format", "HTML", "X.PB.GZ").stdout
    assert page.lower().startswith("<!doctype html>")
    assert (lab.directory / "X.HTML").read_text() == page
    by_type = [dotprof(lab, "report", "-t", name, "X.PB.GZ").stdout for name in ("CPU", "cpu")]
    assert by_type[0] == by_type[1]


def test_an_ending_that_promises_another_format(lab):
    errors = dotprof(lab, "-o", "x.svg", "--", "true").stderr
    assert "'x.svg' will be in the format pprof" in errors.splitlines()[0]
    assert Profile((lab.directory / "x.svg").read_bytes()).types

    def warns(*options):
        return "whatever its ending says" in dotprof(lab, "report", *options, "x.svg").stderr

    assert warns("-o", "y.PNG") and warns("-o", "y.html", "-f", "folded")
    assert warns("-o", "y.txt", "-f", "pprof")
    assert not warns("-o", "y.txt", "-f", "folded") and not warns("-o", "y.monday")


def test_serve(lab):
    options = ["-p", lab.start("sleep", 100).pid, "--listen", "LocalHost:0", "--output-dir", "out"]
    options += ["--interval", "2 Min", "--retain-age", "7D", "--retain-size", "1.5GiB"]
    options += ["--dump-on", "GC-Pause > 200 MS, CPU>80 %, Induced-GC"]
    server = serve(lab, *options, env={"DOTPROF_SESSIONS": "True", "DOTPROF_EVENTS": "ALL"})
    assert "exceptions" in dict(server.profile().types)
    server.stop()
    assert server.lines("writing to out every 120.00 s")
    assert not server.lines("no unit")


@pytest.mark.parametrize(
    "command, option, number, taken_for",
    [("watch", "--min-pause", "1", "seconds"), ("serve", "--retain-size", "2000", "bytes")],
)
def test_a_bare_number_says_what_it_was_taken_for(lab, command, option, number, taken_for):
    errors = dotprof(lab, command, option, number, "--help").stderr
    assert f"{option} {number} has no unit, so it is taken for {taken_for}" in errors
    assert dotprof(lab, command, option, f"{number}m", "--help").stderr == ""


def test_a_name_that_cannot_be_compared_whole(lab):
    start = lab.directory.name[-15:]
    wanted, other = f"{start}.Api", f"{start}.Worker"

    def first_line(name):
        return dotprof(lab, "--comm", name, "-e", "cpu", "-d", "1ms").stderr.splitlines()[0]

    lab.start(shutil.copy("/bin/sleep", lab.directory / wanted), 100)
    assert first_line(wanted).startswith("dotprof: recording")
    namesake = lab.start(shutil.copy("/bin/sleep", lab.directory / other), 100)
    assert f"--comm '{wanted}' also selects {other} (pid {namesake.pid})" in first_line(wanted)
    too_long = start.ljust(128, "x")
    assert f"--comm '{too_long}' is too long to match" in first_line(too_long)
