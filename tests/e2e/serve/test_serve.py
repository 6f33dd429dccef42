"""`dotprof serve` over HTTP, with real clients."""

import base64
import json
import re
import shutil
import socket
import subprocess
import time
from functools import cache
from urllib.parse import urlsplit

import pytest

import resources
import toolchain
from lab import read_line, wait_until
from pprof import Profile
from serving import fetch, in_background, serve
from shop import ENTER
from toolchain import BUILT, ENVIRONMENT, ROOT, SANITIZED, attempt, native, run, unavailable

TRIM_CACHE = "Shop.Memory.TrimCache(int)"


@cache
def prometheus():
    """Unpacked, because installing it would start a server."""
    directory = BUILT / "prometheus"
    if not (directory / "usr/bin/promtool").exists():
        directory.mkdir(parents=True, exist_ok=True)
        if attempt("apt-get", "download", "prometheus", cwd=directory).returncode:
            unavailable("Debian's Prometheus cannot be had; try apt-get update")
        run("sh", "-c", "dpkg-deb -x *.deb . && rm *.deb", cwd=directory)
    return directory / "usr/bin"


def send_requests(server, *paths):
    """Returns the connections once dotprof has started on the requests."""
    address = urlsplit(server.url)
    connections = [socket.create_connection((address.hostname, address.port)) for _ in paths]
    for connection, path in zip(connections, paths):
        connection.sendall(f"GET /debug/pprof/{path} HTTP/1.0\r\n\r\n".encode())
    server.metrics()
    server.metrics()
    return connections


def receive_profile(connection):
    with connection, connection.makefile("rb") as stream:
        head, _, body = stream.read().partition(b"\r\n\r\n")
    assert b" 200 " in head, body
    return Profile(body)


def test_clients_at_once_each_get_a_whole_answer(lab):
    app = lab.shop()
    server = serve(lab, "--pid", app.pid, "--listen", 0, "--history", 1)
    app.do("Collect 100 0")
    paths = ["gc?seconds=3", "gc?seconds=3&seconds=3&debug=0", "all?seconds=4", "profile?seconds=3"]
    *connections, impatient = send_requests(server, *paths, "gc?seconds=2")
    impatient.close()
    app.do("Collect 9 0")
    app.do("Allocate 3")
    app.do("Burn 1")
    go = ["go", "tool", "pprof", "-top", "-seconds=1", f"{server.url}/debug/pprof/profile"]
    top = in_background(lambda: run(*go, env={**ENVIRONMENT, "PPROF_TMPDIR": str(lab.directory)}))
    while not top.done():
        app.do("Burn 0.2")
    assert "Shop.Program.Main(string[])" in top.result()

    first, second, everything, cpu = map(receive_profile, connections)
    for profile in (first, second, everything):
        assert profile.by("induced_gcs", lambda s: s.nearest("Shop.")) == {TRIM_CACHE: 9}
    assert first.duration >= 2.9 and everything.duration >= 3.9
    assert everything.total("loh_objects", lambda s: s.nearest("Shop.Memory.MakeBuffers")) == 3
    assert cpu.types == [("samples", "count"), ("cpu", "nanoseconds")]
    assert cpu.period == 10**9 // 19
    assert cpu.under("Shop.Program.Main(string[])") > 0.5
    assert "the start of this time is missing" not in str(everything.comments)
    assert app.threads().count(".NET EventPipe") == 1, "a session has a thread of its own"
    server.stop()


@pytest.mark.slow
def test_a_request_may_wait_longer_than_an_idle_connection_lives(lab):
    server = serve(lab, "--pid", lab.start("sleep", 1000).pid, "--listen", 0)
    assert server.profile("profile?seconds=65").duration >= 64.9
    server.stop()


def test_a_named_client_misses_nothing_and_gets_nothing_twice(lab):
    app = lab.shop()
    server = serve(lab, "--pid", app.pid, "--listen", 0)
    for path in ("gc?client=a", "gc?client=b", "loh?client=a"):
        server.profile(path)
    for count in (3, 0, 5):
        app.do(f"Collect {count} 0")
        assert server.profile("gc?client=a").total("induced_gcs") == count
    app.do("Allocate 4")
    assert server.profile("gc?client=b&seconds=1").total("induced_gcs") == 8
    large = server.profile("loh?client=a")
    assert (
        large.by("loh_objects", lambda s: s.nearest("Shop."))["Shop.Memory.MakeBuffers(int)"] == 4
    )
    assert server.profile("gc").total("induced_gcs") == 8
    assert server.profile("gc?last=1").total("induced_gcs") == 0

    page = server.get("/?type=induced_gcs").decode()
    assert page.lower().startswith("<!doctype html>") and "dotprof serve" in page
    (waiting,) = send_requests(server, "gc?seconds=3600")
    app.do("Collect 2 0")
    server.stop()
    assert receive_profile(waiting).total("induced_gcs") == 2


def test_prometheus(lab):
    app = lab.shop()
    server = serve(lab, "--pid", app.pid, "--listen", 0, "--label", 'note=a "b" \\ c')
    settings = (ROOT / "docs/deploy/prometheus.yaml").read_text()
    settings = settings.replace("localhost:7117", urlsplit(server.url).netloc)
    (lab.directory / "prometheus.yml").write_text(settings + "global: {scrape_interval: 2s}\n")
    command = [prometheus() / "prometheus", "--web.listen-address=127.0.0.1:0"]
    command += ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    log = lab.start(*command, stderr=subprocess.PIPE).stderr
    while not (found := re.search(r'"Listening on" address=(\S+)', read_line(log))):
        pass

    collections = int(app.do("Collect 6 2"))
    app.do("Allocate 5")
    app.do("Burn 1")
    metrics, profile = server.metrics(), server.profile("all")
    checked = attempt(prometheus() / "promtool", "check", "metrics", input=metrics.text, stdin=None)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    assert metrics("dotprof_induced_gcs_total", process="Shop", pid=app.pid) == 8
    assert metrics("dotprof_gcs_total") == profile.total("gcs") >= collections
    assert metrics("dotprof_gc_pause_seconds_bucket", le="10") == profile.total("gc_pauses") >= 8
    assert metrics("dotprof_gc_pause_seconds_sum") == pytest.approx(profile.total("gc_pause") / 1e9)
    assert metrics("dotprof_large_object_bytes_total") == profile.total("loh_space") >= 5_000_000
    named, frames = (metrics(f"dotprof_{n}frames_total", kind="managed") for n in ("named_", ""))
    assert 0.9 * frames < named <= frames
    assert metrics("dotprof_named_frames_total") < metrics("dotprof_frames_total")
    assert metrics("dotprof_losses_total") == 0
    assert metrics("process_cpu_seconds_total") > 0 and metrics("dotprof_probe_seconds_total") > 0

    def scraped():
        status, body = fetch(f"http://{found[1]}/api/v1/query?query=dotprof_induced_gcs_total")
        rows = json.loads(body)["data"]["result"] if status == 200 else []
        time.sleep(0.1)
        return [(row["metric"]["note"], row["value"][1]) for row in rows] == [('a "b" \\ c', "8")]

    wait_until(scraped)
    server.stop()


def test_token_and_bad_requests(lab):
    token = lab.directory / "token"
    token.write_text("first\n")
    idle = lab.start("sleep", 1000)
    server = serve(lab, "--pid", idle.pid, "--listen", 0, "--token-file", token)
    assert server.url.startswith("http://127.0.0.1:")

    def status(path, authorization="Bearer first", method="GET"):
        return fetch(server.url + path, {"Authorization": authorization}, method)[0]

    assert fetch(server.url + "/healthz") == (200, b"ok\n")
    for path in ("/", "/metrics", "/debug/pprof/", "/debug/pprof/gc", "/debug/pprof/all"):
        assert (fetch(server.url + path)[0], status(path, "Bearer firs"), status(path)) == (
            401,
            401,
            200,
        )
    assert status("/metrics", "Basic " + base64.b64encode(b"anyone:first").decode()) == 200
    assert status("/metrics", method="HEAD") == 200
    for query in ("seconds=0", "seconds=3601", "seconds=1s", "seconds", "last=1&seconds=1"):
        assert status(f"/debug/pprof/profile?{query}") == 400
    assert (status("/?type=none"), status("/debug/pprof/goroutine")) == (400, 404)
    assert fetch(server.url + "/debug/pprof/offcpu", {"Authorization": "Bearer first"}) == (
        404,
        b"offcpu is not captured; add it to the --events of dotprof serve\n",
    )
    token.write_text("second")
    assert (status("/metrics"), status("/metrics", "Bearer second")) == (401, 200)
    token.write_text("")
    assert status("/metrics", "Bearer ") == 503

    taken = attempt(SANITIZED, "serve", "-p", idle.pid, "--listen", urlsplit(server.url).port)
    assert taken.returncode == 1 and "Address already in use" in taken.stderr
    idle.kill()
    server.finish()


def test_variables(lab):
    program = lab.start(native(), "chain", 100)
    variables = {
        "DOTPROF_PID": program.pid,
        "DOTPROF_LISTEN": "0",
        "DOTPROF_LABEL": "region=west, tier=web",
        "DOTPROF_FREQUENCY": "nonsense",
        "DOTPROF_OUTPUT_DIR": "",
        "DOTPROF_SESSIONS": "false",
        "DOTPROF_LISTN": "0",
        "DOTPROF_PORT_7117_TCP": "tcp://10.0.0.1:7117",
    }
    server = serve(lab, "--frequency", 100, env=variables)
    profile = server.profile("profile?seconds=1")
    server.stop()
    assert profile.period == 10**7
    assert {(s.labels["region"], s.labels["tier"]) for s in profile.samples} == {("west", "web")}
    assert server.lines("ignoring") == ["dotprof: ignoring DOTPROF_LISTN: there is no such option"]
    refused = attempt(SANITIZED, "serve", env={"DOTPROF_INTERVAL": "soon", "DOTPROF_PID": "none"})
    assert refused.returncode == 2 and "came from DOTPROF_PID" in refused.stderr


@pytest.mark.parametrize(
    "options, status, message",
    [
        ("--listen shop:80", 2, "bad --listen"),
        ("--interval 10ms", 2, "from 1s to 1h"),
        ("--retain-age 6M", 2, "months or minutes"),
        ("--retain-size 5", 2, "1K or more"),
        ("--dump-on cpu", 2, "in quotes for the shell"),
        ("--dump-on gc-pause>200", 2, "bad --dump-on"),
        ("--dump-on induced-gc", 2, "give --dump-dir"),
        ("--dump-on induced-gc --dump-dir . -e cpu", 2, "needs gc"),
        ("--push 127.0.0.1:1", 2, "bad --push"),
        ("--push http://me:hunter2@127.0.0.1:1", 2, "keep credentials out"),
        ("--push http://127.0.0.1:1 --push-user me", 2, "need each other"),
        ("--push-tenant one", 2, "need --push"),
        ("--events cpu,alloc", 2, "give --sessions"),
        ("--label pid=1", 2, "sets 'pid' itself"),
        ("--label a-b=1", 2, "bad --label"),
        ("--label a", 2, "bad --label"),
        ("--listen 0 --token-file none", 1, "No such file"),
        ("--listen 0 --token-file .", 1, "not a regular file"),
        ("--output-dir none/below", 1, "No such file"),
        ("--push http://127.0.0.1:1 --push-ca-file none", 1, "No such file"),
    ],
)
def test_bad_options(lab, options, status, message):
    idle = lab.start("sleep", 100)
    result = attempt(SANITIZED, "serve", "-p", idle.pid, *options.split(), cwd=lab.directory)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr and "hunter2" not in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_a_wait_that_never_ends_stays_while_files_come_and_go(lab):
    app, name = lab.shop(), f"job{lab.directory.name[-8:]}"
    options = ["-e", "contention,offcpu", "--sessions", "--max-overhead", "none", "--listen", 0]
    server = serve(lab, "--pid", app.pid, "--comm", name, *options)
    app.process.stdin.write(b"WaitForLock Monitor 1 1000000\n")

    def waits():
        profile = server.profile("all?seconds=1")
        waiting = [sample for sample in profile.samples if ENTER in sample.stack]
        return [
            sum(s.values[type] for s in waiting) / 1e9 / profile.duration
            for type in ("delay", "off_cpu")
        ]

    wait_until(lambda: all(waits()))
    before = len(resources.descriptors(server.process.pid))
    for number in range(150):
        directory = toolchain.fresh_directory(lab.directory / f"build-{number}")
        run(shutil.copy("/bin/sleep", directory / name), 0.02)
    assert waits() == pytest.approx([1, 1], abs=0.05)
    wait_until(lambda: waits() and len(resources.descriptors(server.process.pid)) < before + 75)
    assert waits() == pytest.approx([1, 1], abs=0.05)
