"""Processes whose files, sockets and memory are not what they should be."""

import os
import shutil
import socket
import stat
from pathlib import Path

import pytest

import resources
import toolchain
from jit_logs import LOGS_ONLY, left_map_capture
from lab import NOTE_CODES, read_line, wait_until
from shop import WORK, WORKER
from spin import CART, Split
from toolchain import IMPOSTOR, native, run

TERABYTE = 1 << 40


def make_fifo(path):
    path.unlink(missing_ok=True)
    os.mkfifo(path)


def make_device(path):
    path.unlink(missing_ok=True)
    os.mknod(path, stat.S_IFCHR | 0o600, os.stat("/dev/zero").st_rdev)


def make_hollow(path):
    path.touch()
    os.truncate(path, TERABYTE)


ODD_FILES = [
    pytest.param(make_fifo, "not a regular file", id="fifo"),
    pytest.param(make_device, "not a regular file", id="device"),
    pytest.param(make_hollow, "mostly holes", id="sparse"),
]


def record_beside_a_good_one(lab, pid, *options, **settings):
    """The other process, which comes later, keeps its names and its whole stacks."""
    good = lab.start(native(), "sort", 100)
    capture = lab.capture("-p", f"{pid},{good.pid}", "-d", 0.4, "-F", 499, *options, **settings)
    stacks = [s.stack for s in capture.profile.having("samples") if s.labels["pid"] == good.pid]
    assert any({"burn", "compare", "main", "_start"} <= set(stack) for stack in stacks)
    return capture


@pytest.mark.slow
@pytest.mark.parametrize("make, reason", ODD_FILES)
def test_odd_perf_map(lab, make, reason):
    capture = left_map_capture(lab, make)
    assert reason in capture.notes("file-refused")[0]
    assert "Planted" not in capture.profile.names()
    assert "[jit]" in capture.profile.names()


@pytest.mark.parametrize("make, reason", ODD_FILES)
def test_odd_debug_file(lab, make, reason):
    """Without a build id, only reading all of a file tells whether it is the right one."""
    split = Split(lab, "-Wl,--build-id=none")
    make(split.link)
    capture = record_beside_a_good_one(lab, lab.start(split.program, "chain", 100).pid)
    assert reason in capture.notes("file-refused", text=str(split.link))[0]


@pytest.mark.parametrize(
    "kind, pattern", [(2, "jit-*.dump"), pytest.param(3, "perf-*.map", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize(
    "spoil, reason",
    [(lambda path: os.chown(path, 1234, 1234), "belongs to neither"), (make_hollow, "holes")],
    ids=["foreign", "sparse"],
)
def test_log_that_the_process_holds_open(lab, kind, pattern, spoil, reason):
    app = lab.shop(PerfMapEnabled=kind, PerfMapStubGranularity=2)
    spoil(*lab.directory.glob(pattern))
    capture = lab.record_job(app, WORK, *LOGS_ONLY)
    assert reason in capture.notes("file-refused")[0]
    assert WORKER not in capture.profile.names() and "[jit]" in capture.profile.names()


def test_perf_map_that_shrinks(lab):
    app = lab.shop(PerfMapEnabled=3)
    with lab.recording("-p", app.pid, *LOGS_ONLY) as capture:
        app.do(WORK)
        # The runtime's next line goes to its old offset, and makes the file as long as it was.
        with lab.stopped(app.process):
            capture.await_passes()
            os.truncate(*lab.directory.glob("perf-*.map"), 0)
            capture.await_passes()
        app.do("Collect 3 0")
    assert WORKER in capture.profile.names()
    assert capture.profile.total("induced_gcs") == 3
    assert capture.notes("jit-log-shrank")


@pytest.mark.parametrize("is_inside, climb", [(True, ""), (False, ""), (False, "../" * 12)])
def test_link_stays_in_the_processs_root(lab, is_inside, climb):
    split, root = Split(lab, "-static"), lab.directory / "root"
    outside = lab.directory / "secret"
    inside = root / outside.relative_to("/")
    inside.parent.mkdir(parents=True)
    (inside if is_inside else outside).write_bytes(split.debug)
    shutil.copy(split.program, root)
    link = root / f"usr/lib/debug/.build-id/{split.id[:2]}/{split.id[2:]}.debug"
    link.parent.mkdir(parents=True)
    link.symlink_to(f"{climb}{outside}")
    process = lab.start("/usr/sbin/chroot", root, "/program", "chain", 100)
    wait_until(lambda: "/program" in resources.maps(process.pid))
    names = lab.capture("-p", process.pid, "-d", 0.3).profile.names()
    assert (CART in names) == is_inside


def test_sparse_program(lab):
    program = Path(shutil.copy(native(), lab.directory))
    make_hollow(program)
    capture = record_beside_a_good_one(lab, lab.start(program, "chain", 100).pid)
    assert "mostly holes" in capture.notes("file-refused", text=str(program))[0]


def test_library_that_shrinks_before_it_is_named(lab):
    """It is opened for its unwind table, and has its first sample while dotprof is stopped."""
    library = shutil.copy(toolchain.plugin("alpha"), lab.directory)
    app = lab.app(*IMPOSTOR, "call", library)
    with lab.recording("-p", f"{app.pid},{lab.start(native(), 'chain', 100).pid}") as capture:
        with lab.stopped(capture.process):
            app.do(0.3)
            os.truncate(library, 0)
    assert capture.notes("file-changed", text=str(library))
    assert "[libalpha.so]" in capture.profile.names()
    assert CART in capture.profile.names() and "burn_alpha" not in capture.profile.names()


def assert_only_the_session_is_lost(lab, app, reason):
    with lab.recording("-p", app.pid) as capture:
        app.do("Collect 3 0")
        app.do(WORK)
    assert capture.profile.total("induced_gcs") == 3
    assert WORKER in capture.profile.names()
    assert reason is None or capture.notes("events-missing", text=reason)


def test_socket_of_another_process_is_told_nothing(lab):
    app = lab.shop()
    [path] = lab.directory.glob("dotnet-diagnostic-*")
    path.unlink()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        assert_only_the_session_is_lost(lab, app, "another process listens")
        with listener.accept()[0] as connection:
            assert connection.recv(1) == b""


@pytest.mark.parametrize(
    "manner, reason",
    [
        ("nonsense", "does not speak the runtime's protocol"),
        ("hang-up", "closed without an answer"),
        ("refusal", "refused an EventPipe session"),
        pytest.param("stall", "did not answer", marks=pytest.mark.slow),
        pytest.param("flood", None, marks=pytest.mark.slow),
    ],
)
def test_socket_that_misbehaves(lab, manner, reason):
    command = [*IMPOSTOR, "socket", manner, toolchain.host(10), toolchain.built("Shop")]
    assert_only_the_session_is_lost(lab, lab.app(*command, EnableDiagnostics=0), reason)


def start_impostor(lab, *words):
    process = lab.start(*IMPOSTOR, *words)
    assert read_line(process.stdout) == "ready"
    return process.pid


def test_other_library_with_the_runtimes_name(lab):
    library = shutil.copy(toolchain.plugin("alpha"), lab.directory / "libcoreclr.so")
    capture = record_beside_a_good_one(lab, lab.start(native(), "plugins", 100, library).pid)
    assert "burn_alpha" in capture.profile.names()


@pytest.mark.parametrize("major", [pytest.param(8, marks=pytest.mark.slow), 10])
def test_runtime_whose_every_pointer_is_a_cycle(lab, major):
    pid = start_impostor(lab, "cycles", toolchain.framework(major) / "libcoreclr.so")
    capture = record_beside_a_good_one(lab, pid, "--passive")
    assert "[jit]" in capture.profile.names()
    assert capture.notes(*NOTE_CODES, text=f"(pid {pid})")


def test_one_process_cannot_take_every_descriptor(lab):
    pid = start_impostor(lab, "files", 300)
    capture = record_beside_a_good_one(lab, pid, prefix=["prlimit", "--nofile=200"])
    assert capture.notes("file-quota", text="only 100 ")
    assert not capture.notes("open-files")


@pytest.mark.alone
@pytest.mark.parametrize("binary", [toolchain.RELEASE, toolchain.SANITIZED], ids=["size", "safety"])
def test_ever_new_paths_and_mappings_are_forgotten(lab, binary):
    """Kept, the 30,000 paths would take 100 MB. The sanitizer holds on to freed memory."""
    impostor = lab.start(*IMPOSTOR, "churn")
    assert read_line(impostor.stdout) == "ready"
    app = lab.shop()
    with lab.recording("-p", f"{impostor.pid},{app.pid}", "-e", "cpu", binary=binary) as capture:
        app.do(WORK)
        before = resources.resident_size(capture.process.pid)
        impostor.stdin.write(b"30000\n")
        assert read_line(impostor.stdout) == "done"
        growth = resources.resident_size(capture.process.pid) - before
        app.do("Recurse 5 0.3")
    assert {WORKER, "Shop.Cpu.Descend(int, double)"} <= capture.profile.names()
    assert binary == toolchain.SANITIZED or growth < 50e6


@pytest.mark.slow
def test_one_process_cannot_take_all_room_for_unwind_tables(lab):
    source = """f: .cfi_startproc
        .rept 100000; nop; .cfi_def_cfa_offset 16; nop; .cfi_def_cfa_offset 8; .endr
        .cfi_endproc\n"""
    (lab.directory / "rows.s").write_text(source)
    run("gcc", "-shared", "-nostdlib", "rows.s", "-o", "rows.so", cwd=lab.directory)
    copies = [shutil.copy(lab.directory / "rows.so", lab.directory / f"{i}.so") for i in range(50)]
    capture = record_beside_a_good_one(lab, start_impostor(lab, "libraries", *copies))
    comments = "".join(capture.profile.comments)
    assert "one process gets half" in comments and "no room" not in comments
