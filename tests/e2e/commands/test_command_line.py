"""Errors, exit statuses, signals and the output file."""

import os
import pty
import re
import shutil
import signal
import subprocess

import pytest

import toolchain
from lab import MISREAD, OWN_NAMESPACE, with_mount
from pprof import Profile
from toolchain import RELEASE, SANITIZED, attempt, native


def assert_refused(lab, command, status, *texts):
    """One line, and nothing is run or left behind."""
    before = set(lab.directory.iterdir())
    result = attempt(*command, "--", "touch", "ran", cwd=lab.directory)
    assert (result.returncode, result.stdout) == (status, "")
    assert re.fullmatch("dotprof: [^\n]+\n", result.stderr), result.stderr
    assert all(text in result.stderr for text in texts), result.stderr
    assert set(lab.directory.iterdir()) == before


@pytest.mark.parametrize(
    "options, status, texts",
    [
        ("-d soon", 2, ["--duration 'soon'", "30s"]),
        ("-d 0", 2, ["--duration", "above zero"]),
        ("--duration=-5", 2, ["--duration '-5'"]),
        ("-F 0", 2, ["--frequency", "1 to 10000"]),
        ("-e cpu,heap", 2, ["--events", "alloc"]),
        ("-p me", 2, ["--pid 'me'"]),
        ("--speed 3", 2, ["'--speed'", "--help"]),
        ("--comm=", 2, ["--comm needs a value"]),
        ("ls", 2, ["'ls'", "put -- before it"]),
        ("--buffer-size 1", 2, ["64K"]),
        ("-p 4194305", 1, ["no process has pid 4194305", "ps"]),
        ("--cgroup /nowhere", 1, ["no cgroup at '/nowhere'", "/sys/fs/cgroup"]),
        ("--symbol-path nowhere", 1, ["'nowhere' is not a directory"]),
        ("-o nowhere/out.pb.gz", 1, ["cannot write 'nowhere/out.pb.gz'", "--output"]),
        ("-o /proc/out.pb.gz", 1, ["cannot write", "--output"]),
        ("-o .", 1, ["Is a directory", "--output"]),
    ],
)
def test_bad_options(lab, options, status, texts):
    assert_refused(lab, [SANITIZED, *options.split()], status, *texts)


def test_not_root(lab):
    lab.directory.chmod(0o777)
    binary = shutil.copy(RELEASE, lab.directory)
    as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    assert_refused(lab, [*as_nobody, binary], 1, "needs root", "sudo")


def test_no_btf(lab):
    prefix = with_mount("-t tmpfs none /sys/kernel/btf")
    assert_refused(lab, [*prefix, SANITIZED], 1, "no BTF", "CONFIG_DEBUG_INFO_BTF")


def test_proc_of_another_namespace(lab):
    assert_refused(lab, ["unshare", "--pid", "--fork", RELEASE], 1, "/proc", "--mount-proc")


def test_thread_id(lab):
    app = lab.shop()
    thread = max(map(int, set(os.listdir(f"/proc/{app.pid}/task")) - {str(app.pid)}))
    assert_refused(lab, [SANITIZED, "-p", thread], 1, "is a thread", f"--pid {app.pid}")


def test_help_lists_every_option():
    source = "".join(path.read_text() for path in toolchain.ROOT.glob("user/cli/**/*.c"))
    options = re.findall(r"""\{"([a-z-]+)",\s+(?:'.'|0),\s+(?:"|NULL)""", source)
    commands = re.findall(r"^const struct command_spec (\w+)_command =", source, re.MULTILINE)
    assert len(options) > 10
    helps = "".join(toolchain.run(RELEASE, command, "--help") for command in commands)
    docs = "".join(path.read_text() for path in toolchain.ROOT.glob("docs/**/*.md"))
    for text in (helps, docs):
        assert [option for option in options if f"--{option}" not in text] == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_ends_the_capture_and_writes_it(lab, number):
    app = lab.shop()
    capture = lab.launch("-p", app.pid, "-d", "1h").await_start()
    app.do("Collect 2 0")
    assert not capture.path.exists()
    assert capture.stop(number).profile.total("induced_gcs") == 2


def test_duration(lab):
    process = lab.start("sleep", 100)
    assert lab.capture("-p", process.pid, "-d", "700ms").profile.duration >= 0.7
    assert process.poll() is None


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 7", 7), ("kill -9 $$", 137)])
def test_status_is_the_commands(lab, script, status):
    assert lab.capture("--", "sh", "-c", f"echo hello; {script}", status=status).output == "hello\n"


def test_command_outlives_the_duration(lab):
    capture = lab.capture("-d", "1ms", "--", "sh", "-c", "sleep 2; exit 3", status=3)
    assert capture.profile.duration < 2


def test_sigterm_reaches_the_command(lab):
    lab.launch("--", "sleep", 1000).await_start().stop(signal.SIGTERM, status=128 + signal.SIGTERM)


def test_missing_command(lab):
    result = attempt(SANITIZED, "--", "no-such-program", cwd=lab.directory)
    assert result.returncode == 127
    assert "cannot run 'no-such-program'" in result.stderr
    assert not list(lab.directory.iterdir())


def test_standard_output_holds_only_the_profile(lab):
    command = ["sh", "-c", f"echo noise; {native()} chain 0.3"]
    process = lab.start(SANITIZED, "record", "-o", "-", "--", *command, stderr=subprocess.PIPE)
    output, errors = process.communicate()
    assert "burn" in Profile(output).names()
    assert b"noise" in errors


def test_file_is_private_and_the_sudo_users(lab):
    lab.start(SANITIZED, "--", "true", env={"SUDO_UID": 1234, "SUDO_GID": 99}).wait()
    [path] = lab.directory.iterdir()
    status = path.stat()
    assert (path.name, status.st_uid, status.st_gid) == ("dotprof.pb.gz", 1234, 99)
    assert status.st_mode & 0o777 == 0o600


def test_killed_capture_leaves_the_old_file(lab):
    capture = lab.launch("-p", lab.start("sleep", 100).pid).await_start()
    capture.path.write_text("old")
    capture.process.kill()
    capture.process.wait()
    assert [path.read_text() for path in lab.directory.iterdir()] == ["old"]


def test_disk_fills_during_the_capture(lab):
    (lab.directory / "small").mkdir()
    command = [*with_mount("-t tmpfs -o size=16k none small"), SANITIZED, "-o", "small/out.pb.gz"]
    process = lab.start(
        *command, "--", "sh", "-c", "cat /dev/zero >small/filler", stderr=subprocess.PIPE
    )
    errors = process.communicate()[1].decode()
    assert process.returncode == 1
    assert "cannot write 'small/out.pb.gz': No space left" in errors
    with open(re.search("saved the profile as (.*) instead", errors)[1], "rb") as rescued:
        assert Profile(rescued.read()).default_type == "cpu"


def test_progress_only_on_a_terminal(lab):
    pid = lab.start(native(), "chain", 100).pid
    assert "\r" not in lab.capture("-p", pid, "-d", 0.3).summary
    ours, theirs = pty.openpty()
    lab.start(SANITIZED, "-p", pid, "-d", 0.6, stderr=theirs).wait()
    text = b""
    while b"wrote" not in text:
        text += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert re.search(rb"\r\x1b\[K[\d.]+ s of 0.6, processes: 1, distinct stacks: \d+", text)


def test_names_cannot_reach_the_terminal(lab):
    program = os.fsdecode(os.fsencode(lab.directory) + b"/\x1b[2J\xff) x")
    shutil.copy(native(), program)
    capture = lab.capture("-p", lab.start(program, "chain", 100).pid, "-d", 0.3)
    assert "\x1b" not in capture.summary
    assert {sample.labels["process"] for sample in capture.profile.samples} == {
        "\ufffd[2J\ufffd) x"
    }


def assert_demo_findings(summary):
    for finding in [
        r"CPU by function.*\n.*Demo.Pricing.CountEqualPrices",
        r"Induced GCs.*\n.*Demo.Cache.Trim\(\)",
        r"Large object.*\n.*byte\[\]  from  Demo.Invoices.Render",
        r"Frames named: \d",
    ]:
        assert re.search(finding, summary), summary


def test_readme_commands(lab):
    run = toolchain.ROOT / "scripts/run"
    demo = attempt(run, "--demo", "-d", 3, cwd=lab.directory)
    assert demo.returncode == 0, demo.stderr
    assert_demo_findings(demo.stderr)
    places = r"at\s+(\w+\.\w+)\s+\((Demo.cs:\d+)\)"
    promised = set(re.findall(places, (toolchain.ROOT / "README.md").read_text()))
    assert len(promised) == 3 and set(re.findall(places, demo.stderr)) == promised, demo.stderr
    toolchain.run(*OWN_NAMESPACE, run, "--duration", 0.2, "-o", "host.pb.gz", cwd=lab.directory)
    assert Profile((lab.directory / "host.pb.gz").read_bytes()).duration >= 0.2

    newest = lab.start(
        toolchain.host(11), "--roll-forward", "Major", toolchain.ROOT / "build/demo/Demo.dll"
    )
    capture = lab.capture("-p", newest.pid, "-d", 3)
    assert_demo_findings(capture.summary)
    assert not capture.notes(*MISREAD)
