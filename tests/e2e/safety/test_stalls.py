"""A file system or a server stops answering. Nothing here recovers until dotprof has ended."""

import os
import re
import shutil
import socket
import threading
from pathlib import Path

import pytest

import resources
import toolchain
from fuse import Mount, mirror
from guest import Guest, kernel
from jit_logs import LOGS_ONLY
from lab import wait_until
from serving import serve
from shop import TRIM, WORK, WORKER, assert_shapes_are_named, caller, named_share, record
from source_lines import assert_lines, places_of, put, symbol_server
from spin import CART, Split, assert_lines_and_inlining
from toolchain import native


def of(app):
    return lambda sample: sample.labels["pid"] == app.pid


def names_of(profile, app):
    return {name for sample in filter(of(app), profile.samples) for name in sample.stack}


def test_mount_that_answers_costs_nothing(lab):
    app = Mount(lab).shop(has_runtime=True)
    with lab.recording("-p", app.pid, "-F", 999, "-e", "cpu,gc,exceptions") as capture:
        for job in ("ShowShapes", "Collect 3 0", "Throw 2 0"):
            app.do(job)
    assert_lines(capture.profile)
    assert named_share(capture.profile) >= 0.99
    assert capture.profile.by("induced_gcs", caller) == {TRIM: 3}
    assert capture.profile.by("exceptions", caller)["Shop.Faults.TimeOut(int)"] == 2


def test_dead_mount_costs_only_its_own_names(lab):
    mount = Mount(lab)
    sick, healthy = mount.shop(), lab.shop()
    sick.do(WORK)
    sick.do("Collect 1 0")
    with mount.dead():
        with lab.recording("-p", f"{sick.pid},{healthy.pid}", "-F", 999) as capture:
            for app in (sick, healthy):
                app.do(WORK)
                app.do("Collect 2 0")
        timed = lab.capture("-p", sick.pid, "-d", 0.1)
    profile = capture.profile
    assert profile.by("induced_gcs", lambda s: s.labels["pid"]) == {sick.pid: 2, healthy.pid: 2}
    assert WORKER in names_of(profile, healthy) - names_of(profile, sick)
    assert profile.total("samples", of(sick)) > 20
    [note] = capture.notes("no-answer")
    assert f"(pid {sick.pid})" in note and f"{mount.path}/Shop.dll" in note
    assert timed.profile.types


def test_serve_goes_on_and_names_come_back(lab):
    mount = Mount(lab)
    app = mount.shop(has_runtime=True)
    app.do(WORK)
    with mount.dead():
        server = serve(lab, "--listen", 0, "-p", app.pid, "-F", 499)
        server.await_line("[no-answer]")
        assert server.metrics().rows

    def is_seen_whole():
        app.do(WORK)
        app.do("Collect 1 0")
        profile = server.profile("all?client=test")
        return WORKER in profile.names() and profile.by("induced_gcs", caller) == {TRIM: 1}

    wait_until(is_seen_whole)
    with mount.dead():  # the copies serve
        server.stop()


def test_mount_dies_during_a_capture(lab):
    """The pages that dotprof wants are not in memory, and the process is not held up for them."""
    mount = Mount(lab)
    app = mount.shop(TieredCompilation=0)
    app.do("ShowShapes")
    capture = lab.launch("-p", app.pid, "-F", 999, "-e", "cpu").await_start()
    with mount.dead():
        app.do("ShowShapes")
        app.do("StartThreads 10")  # each maps a stack
        capture.stop()
    assert_shapes_are_named(capture)
    assert capture.notes("names-late", text="Shop.dll may lack names or lines")


def test_perf_map_on_a_mount(lab):
    mount = Mount(lab)
    shop = [toolchain.host(10), toolchain.built("Shop")]
    app = mount.app(*shop, PerfMapEnabled=3, PerfMapJitDumpPath=mount.path, TieredCompilation=0)
    assert WORKER in lab.record_job(app, WORK, *LOGS_ONLY).profile.names()
    with mount.dead():
        capture = lab.record_job(app, WORK, *LOGS_ONLY)
    assert capture.profile.samples and WORKER not in capture.profile.names()
    assert capture.notes("no-answer", text=f"{mount.path}/perf-{app.pid}.map")


def locker():
    return toolchain.compiled("locked_mappings", "gcc", "locked_mappings.c", "-w", "-pthread")


def test_process_that_hangs_with_its_mappings_locked(lab):
    """Even `ps` hangs on it."""
    mount = Mount(lab)
    (mount.source / "data").write_bytes(bytes(4 << 20))
    sick, healthy = mount.app(locker(), mount.path / "data"), lab.start(native(), "chain", 100)

    def waits_for_the_mount():
        tasks = Path(f"/proc/{sick.pid}/task").iterdir()
        return any("fuse_vma_close" in (task / "stack").read_text() for task in tasks)

    with mount.dead():
        sick.process.stdin.write(b"\n")
        wait_until(waits_for_the_mount)
        capture = lab.capture("-p", f"{sick.pid},{healthy.pid}", "-d", 0.5, "-F", 499)
    assert CART in names_of(capture.profile, healthy)
    assert capture.notes("no-answer", text=f"(pid {sick.pid})")


@pytest.mark.slow
def test_no_probe_is_attached_while_a_runtime_hangs(lab):
    """In a guest, since the attach would hang every fork on the machine."""
    shop = toolchain.published("self-contained", "SelfContained=true")
    programs = {"dotprof": toolchain.RELEASE, "fuse_mirror": mirror(), "locked_mappings": locker()}
    guest = Guest(lab.directory)
    for name, path in {"bin/busybox": Path("/bin/busybox"), "shop": shop, **programs}.items():
        guest.add(path, name)
    guest.add(next(kernel("6.1").rglob("fuse.ko")), "fuse.ko")
    guest.add_libraries_of(*programs.values(), shop / "Shop", shop / "libcoreclr.so")
    console = guest.boot("x86", kernel("6.1"), "hung_init.sh")
    assert "forks work" in console and "dotprof has ended" in console, console


def test_proxies_end_with_dotprof(lab):
    mount = Mount(lab)
    app = mount.shop()
    capture = lab.launch("-p", app.pid).await_start()
    children = resources.children(capture.process.pid)
    proxies = [pid for pid in children if resources.read(pid, "comm") == "dotprof-proxy\n"]
    assert proxies
    capture.process.kill()
    wait_until(lambda: not any(map(resources.is_running, proxies)))


def trickle(listener):
    """Answers one request, and never comes to the end."""
    with listener.accept()[0] as connection:
        connection.recv(4096)
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 100000000\r\n\r\n")
        try:
            while not threading.Event().wait(0.05):
                connection.sendall(bytes(100))
        except OSError:
            pass


def test_endless_download_costs_only_its_own_file(lab):
    app, program = lab.shop(), lab.start(native(), "chain", 100)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, args=[listener], daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        options = ["-p", program.pid, "--symbol-path", url, "--symbol-cache", "cache"]
        capture = record(lab, app, "ShowShapes", options=options)
    assert_lines(capture.profile)
    assert CART in capture.profile.names()
    assert "--symbol-wait" in capture.notes("names-late", text="had not ended")[0]
    assert not capture.notes("symbol-server")  # as there would be after curl's own limit


def test_symbol_server_is_asked_again(lab):
    directory = shutil.copytree(toolchain.built("Shop").parent, lab.directory / "app")
    guid = re.search(b"RSDS(.{16})", (directory / "Shop.dll").read_bytes(), re.S)[1]
    key = (guid[3::-1] + guid[5:3:-1] + guid[7:5:-1] + guid[8:]).hex()
    put(lab.directory / f"served/shop.pdb/{key}FFFFFFFF/shop.pdb", b"")
    os.replace(directory / "Shop.pdb", next(lab.directory.glob("served/*/*/shop.pdb")))
    split = Split(lab)
    put(lab.directory / "served" / split.key, split.debug)
    app = lab.app(toolchain.host(10), directory / "Shop.dll")
    program = lab.start(split.program, "chain", 1000)
    is_down = threading.Event()
    is_down.set()
    with symbol_server(lab.directory / "served", is_down) as (url, _):
        options = ["--symbol-path", url, "--symbol-cache", "cache", "-F", 499]
        server = serve(lab, "--listen", 0, "-p", f"{app.pid},{program.pid}", *options)
        app.do("ShowShapes")
        server.await_line("[symbol-server]")
        is_down.clear()

        def has_lines():
            server.profile("all?client=test")
            app.do("ShowShapes")
            profile = server.profile("all?client=test")
            lines = {line for _, line in places_of(profile, "Shop.Shapes.Plain()")}
            return lines and 0 not in lines and "add_up" in profile.names()

        wait_until(has_lines)
        app.process.kill()
        assert_lines_and_inlining(server.profile("cpu?seconds=1"))
        server.stop()
