"""What dotprof gives up, what its parsers never have, and whom a command runs as."""

import os
import pwd
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import resources
from lab import read_line, wait_until
from node import unpack_dist
from pyroscope import Pyroscope
from serving import serve
from spin import assert_lines_and_inlining
from toolchain import RELEASE, ROOT, SANITIZED, attempt, native, run

NOBODY = pwd.getpwnam("nobody")
SUDO = {"SUDO_UID": NOBODY.pw_uid, "SUDO_GID": NOBODY.pw_gid}
READING = {"sys_ptrace", "dac_read_search", "ipc_lock"}


def capabilities(pid):
    """Of every thread, each of which must be under the filter."""
    masks = set()
    for task in Path(f"/proc/{pid}/task").iterdir():
        try:
            status = resources.status(task.name)
        except (FileNotFoundError, ProcessLookupError):  # a worker has ended meanwhile
            continue
        assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
        assert int(status["Seccomp_filters"]) > int(resources.status("self")["Seccomp_filters"])
        assert int(status["CapInh"], 16) == int(status["CapAmb"], 16) == 0
        masks |= {status["CapPrm"], status["CapEff"]}
    [mask] = masks
    names = run("setpriv", "--list-caps").split()
    return {name for bit, name in enumerate(names) if int(mask, 16) >> bit & 1}


def cpu_capabilities():
    is_strict = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2
    return {"sys_admin"} if is_strict else {"bpf", "perfmon", "checkpoint_restore"}


@pytest.mark.parametrize(
    "words, env, more",
    [
        ("record", {}, {"sys_admin", "dac_override"}),
        ("record -e cpu,offcpu", SUDO, cpu_capabilities() | {"dac_override", "chown", "fowner"}),
        ("watch --passive", {}, {"sys_admin"}),
        ("serve --output-dir out", {}, {"sys_admin", "dac_override"}),
    ],
)
def test_capabilities_that_are_kept(lab, words, env, more):
    target = lab.start("sleep", 100)
    process = lab.start(
        SANITIZED, *words.split(), "-p", target.pid, env=env, stderr=subprocess.PIPE
    )
    while not re.search("recording|watching", read_line(process.stderr)):
        pass
    assert capabilities(process.pid) == READING | more
    process.terminate()
    assert process.wait() == 0


FORBIDDEN = [
    "unshare(0)",
    "ptrace(2, 0, 0, 0)",
    "process_vm_writev(0, 0, 0, 0, 0, 0)",
    'execve("", 0, 0)',
    'chmod("", 0)',
    "setuid(0)",
    "socket(2, 1, 0)",
    "ioctl(-1, 0x5412, 0)",
    "kill({target}, 18)",
]


def test_forbidden_calls_fail_and_the_capture_goes_on(lab):
    """A library in dotprof makes the calls as it exits. Each would be harmless."""
    target = lab.start(native(), "chain", 100)
    calls = [call.format(target=target.pid) for call in FORBIDDEN]
    body = "".join(f'errno = 0; {call}; printf("%d\\n", errno);' for call in calls)
    source = f"#include <errno.h>\n__attribute__((destructor)) void last() {{ {body} }}"
    library = lab.directory / "calls.so"
    run(
        "gcc",
        "-w",
        "-std=gnu89",
        "-shared",
        "-fPIC",
        "-xc",
        "-",
        "-o",
        library,
        input=source,
        stdin=None,
    )
    env = {"LD_PRELOAD": library}
    free = lab.start(RELEASE, "--version", env=env).communicate()[0].decode()
    assert "38" not in free.split()[-len(calls) :]
    capture = lab.capture("-p", target.pid, "-d", 0.2, binary=RELEASE, env=env)
    assert capture.output.split() == ["38"] * len(calls)
    assert "burn" in capture.profile.names()


def test_no_call_of_a_capture_is_refused(lab):
    app, trace = lab.shop(), lab.directory / "trace"
    options = ["-p", app.pid, "-e", "all", "--sessions", "--listen", 0, "--output-dir", "out"]
    strace = ["strace", "-f", "-Z", "-o", trace]
    with Pyroscope() as store:
        options += ["--push", store.url.replace("127.0.0.1", "localhost")]
        server = serve(lab, *options, binary=RELEASE, prefix=strace)
        app.do("Collect 1 1")
        app.do("Allocate 1")
        server.get("/")
        os.kill(*resources.children(server.process.pid), signal.SIGTERM)
        server.finish()
    assert store.pushes
    # The C library falls back from clone3, whose flags no filter can see, to clone.
    # In its sandbox, libdw asks where its file is, so as to open others next to it.
    refused = set(re.findall(r"(\w+)(?:\(| resumed).* ENOSYS", trace.read_text()))
    assert refused <= {"clone3", "readlink"}


def start_parser(lab, program, *others):
    """A server, and its parser of the program's DWARF."""
    pids = [lab.start(program, "sort", 100).pid, *others]
    server = serve(lab, "-p", ",".join(map(str, pids)), "--listen", 0, "-F", 499)
    assert any(f.line for f in server.profile("profile?seconds=1").frames() if f.name == "burn")
    parsers = resources.children(*resources.children(server.process.pid))
    return server, next(pid for pid in parsers if str(program) in resources.maps(pid))


def test_parser_has_nothing(lab):
    server, parser = start_parser(lab, native("spin-g", "-g"))
    status = resources.status(parser)
    assert capabilities(parser) == set()
    assert "0" not in (status["Uid"] + " " + status["Gid"]).split() and not status["Groups"]
    [channel] = Path(f"/proc/{parser}/fd").iterdir()
    assert os.readlink(channel).startswith("socket:")
    assert "bpf-map" not in resources.maps(parser)
    server.process.kill()
    wait_until(
        lambda: not resources.is_running(parser) and not resources.is_running(status["PPid"])
    )


@pytest.mark.parametrize(
    "job, answers",
    [
        ("open", {"refused"}),
        ("hoard", set(map(str, range(2040, 2048)))),
        ("flood", {"stopped"}),
        pytest.param("spin", {"stopped"}, marks=pytest.mark.slow),
    ],
)
def test_parsers_limits(job, answers):
    """The time-out is shorter than the asker's own patience."""
    assert run(ROOT / "build/tools/sandbox_limits", job, timeout=55).strip() in answers


@pytest.mark.slow
def test_parser_that_dies_costs_only_lines(lab):
    program = native("spin-g", "-g")
    second = lab.start("sh", "-c", f"read go; exec {program} chain 100")
    server, parser = start_parser(lab, program, second.pid)
    os.kill(parser, signal.SIGKILL)
    second.stdin.write(b"\n")
    frames = server.profile("profile?seconds=1").frames()
    assert {f.line for f in frames if f.name == "shop::Cart::total(int)"} == {0}
    server.await_line(f"{program} lacks source lines")
    server.stop()


def test_ctrl_c_spares_the_parser(lab):
    busy = lab.start(native("spin-g", "-g"), "chain", 100)
    capture = lab.launch("-p", busy.pid, "-F", 499).await_start()
    start = resources.cpu_ticks(busy.pid)
    wait_until(lambda: resources.cpu_ticks(busy.pid) > start + 20)
    for pid in resources.children(capture.process.pid):
        os.kill(pid, signal.SIGINT)
        os.kill(pid, signal.SIGTERM)
    assert_lines_and_inlining(capture.stop().profile)


SHOW_SELF = ["sh", "-c", 'cat /proc/self/status; echo "Home: $HOME $USER"']


def command_status(lab, *options, **settings):
    lines = lab.capture(*options, "--", *SHOW_SELF, env=SUDO, **settings).output.splitlines()
    return {name: value.split() for name, _, value in (line.partition(":") for line in lines)}


@pytest.mark.parametrize("is_dist", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_command_runs_as_the_sudo_user_without_the_filter(lab, is_dist):
    binary = unpack_dist(lab.directory / "dist") if is_dist else SANITIZED
    status = command_status(lab, binary=binary)
    assert status["Uid"] == [str(NOBODY.pw_uid)] * 4 and status["Gid"] == [str(NOBODY.pw_gid)] * 4
    assert status["Groups"] == run("id", "-G", "nobody").split()
    assert status["Home"] == [NOBODY.pw_dir, "nobody"]
    assert int(status["CapPrm"][0], 16) == 0
    for name in ("NoNewPrivs", "Seccomp_filters", "CapBnd"):
        assert status[name] == [resources.status("self")[name]]


def test_keep_root(lab):
    status = command_status(lab, "--keep-root")
    assert status["Uid"] == ["0"] * 4
    assert status["CapEff"] == [resources.status("self")["CapEff"]]


def test_sudo_users_command_is_named_and_gets_signals(lab):
    lab.directory.chmod(0o755)
    program = shutil.copy(native(), lab.directory)
    script = f"{program} chain 0.3; echo; exec sleep 100"
    capture = lab.launch("-e", "cpu", "--", "sh", "-c", script, env=SUDO).await_start()
    read_line(capture.process.stdout)
    assert "shop::Cart::total(int)" in capture.stop(signal.SIGTERM, status=143).profile.names()


def test_command_never_runs_as_root_by_accident(lab):
    env = {name: str(value) for name, value in SUDO.items()}
    without_setuid = ["/usr/bin/setpriv", "--bounding-set=-setuid", SANITIZED]
    result = attempt(*without_setuid, "--", "/bin/echo", "ran", env=env, cwd=lab.directory)
    assert (result.returncode, result.stdout) == (126, "")
    assert "--keep-root" in result.stderr


def test_servers_files_are_private_and_the_sudo_users(lab):
    serve(lab, "-p", lab.start("sleep", 100).pid, "--output-dir", "out", env=SUDO).stop()
    directory = lab.directory / "out"
    found = [(p.stat().st_uid, p.stat().st_mode & 0o777) for p in (directory, *directory.iterdir())]
    assert found == [(NOBODY.pw_uid, 0o700), (NOBODY.pw_uid, 0o600)]


def test_hardening():
    text = run("readelf", "--wide", "--segments", "--dynamic", "--dyn-syms", RELEASE)
    for sign in ("GNU_RELRO", "NOW PIE", "__stack_chk_fail", "printf_chk"):
        assert sign in text
    assert re.search(r"GNU_STACK.* RW ", text)
