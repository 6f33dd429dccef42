"""`dotprof serve` with more connections, requests and clients than it has room for."""

import os
import resource
import socket
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import resources
from lab import TIMEOUT, App, wait_until
from serving import fetch, serve
from toolchain import built, host

FEW_DESCRIPTORS = ["prlimit", "--nofile=256"]
CONNECTIONS, WAITING = 64, 32


def connect(stack, server, path=None):
    address = urlsplit(server.url)
    connection = socket.create_connection((address.hostname, address.port), TIMEOUT)
    if path:
        connection.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
    return stack.enter_context(connection)


def status_of(connection):
    with connection.makefile("rb") as stream:
        return int(stream.read().split()[1])


def test_idle_connections_leave_room_for_pages_and_for_the_capture(lab):
    go = lab.start("sh", "-c", 'read go; exec "$@"', "sh", host(10), built("Shop"))
    server = serve(lab, "-p", go.pid, "--listen", 0, prefix=FEW_DESCRIPTORS)
    before = len(resources.descriptors(server.process.pid))
    with ExitStack() as stack:
        waiting = connect(stack, server, "/debug/pprof/gc?seconds=3600")
        server.metrics()
        idle = [connect(stack, server) for _ in range(300)]
        assert fetch(server.url + "/healthz") == (200, b"ok\n")
        assert server.metrics()("dotprof_http_evictions_total") >= 300 - CONNECTIONS
        assert len(resources.descriptors(server.process.pid)) <= before + CONNECTIONS + 2
        assert idle[0].recv(1) == b""
        idle[-1].sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
        assert status_of(idle[-1]) == 200

        go.stdin.write(b"\n")
        app = App(go)
        wait_until(lambda: app.do("Collect 1 0") and server.profile("gc").total("induced_gcs"))
        server.stop()
        assert status_of(waiting) == 200
    assert len(server.lines(f"at most {CONNECTIONS} may be open; raise ulimit -n")) == 1


def test_metrics_are_answered_when_every_place_to_wait_is_taken(lab):
    server = serve(lab, "-p", lab.start("sleep", 1000).pid, "--listen", 0, prefix=FEW_DESCRIPTORS)
    with ExitStack() as stack:
        requests = [connect(stack, server, "/debug/pprof/gc?seconds=3600") for _ in range(100)]
        assert status_of(requests.pop()) == 503
        for _ in range(100):
            connect(stack, server)
        assert fetch(server.url + "/healthz")[0] == 200
        assert server.metrics()("process_open_fds") > CONNECTIONS
        server.stop()
        assert [status_of(each) for each in requests].count(200) == WAITING


def test_without_descriptors_it_answers_from_its_spares_and_then_rests(lab):
    server = serve(lab, "-p", lab.start("sleep", 1000).pid, "--listen", 0)
    pid = server.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    used = set(map(int, os.listdir(f"/proc/{pid}/fd")))
    lowest_free = min(set(range(len(used) + 1)) - used)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (lowest_free, limits[1]))
    for _ in range(3):
        assert fetch(server.url + "/healthz")[0] == 200

    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    with ExitStack() as stack:
        request = connect(stack, server, "/healthz")
        server.await_line("cannot accept an HTTP connection: Too many open files; raise ulimit")

        def rests():
            """A thread that spins is never seen asleep."""
            time.sleep(0.02)
            tasks = os.listdir(f"/proc/{pid}/task")
            return all(resources.status(task)["State"][0] == "S" for task in tasks)

        wait_until(rests)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
        assert status_of(request) == 200
    server.stop()


def test_a_forgotten_client_is_answered_from_the_history(lab):
    app = lab.shop()
    server = serve(lab, "-p", app.pid, "--listen", 0)

    def others(numbers):
        for start in range(0, len(numbers), 128):
            with ExitStack() as stack:
                paths = [f"/debug/pprof/loh?client={n}" for n in numbers[start : start + 128]]
                assert {status_of(c) for c in [connect(stack, server, p) for p in paths]} == {200}

    def scrape():
        profile = server.profile("gc?client=a")
        return profile.total("induced_gcs"), "the last 1024 names" in str(profile.comments)

    scrape()
    app.do("Collect 3 0")
    others(range(200))
    assert scrape() == (3, False)
    app.do("Collect 4 0")
    others(range(1024))
    assert scrape() == (7, True)
    app.do("Collect 2 0")
    assert scrape() == (2, False)
    server.stop()
    assert len(server.lines("more than 1024 names have come in client=")) == 1
