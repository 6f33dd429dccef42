"""Pushing, to a server on loopback that has Pyroscope's limits and its own bad days."""

import gzip
import random
import socket
from collections import Counter

import pytest

from lab import wait_until
from pyroscope import FULL, SILENCE, Pyroscope, read_push, self_signed
from serving import serve
from toolchain import ROOT, native, run

OFTEN = ["--push-interval", 1]


def test_services_survive_429_500_and_silence(lab):
    app, busy = lab.shop(), lab.start(native(), "chain", 100)
    with Pyroscope(429, 500, SILENCE) as store:
        options = ["--push", store.url, *OFTEN, "--push-timeout", 2, "--label", "region=west"]
        server = serve(lab, "-p", f"{app.pid},{busy.pid}", "--listen", 0, *options)
        collections = 0
        while not store.pushes:
            app.do("Collect 2 0")
            collections += 2
            assert server.profile("gc").total("induced_gcs") == collections
        app.do("Allocate 3")
        metrics = server.metrics()
        server.stop()

    assert [status for status, _ in store.answers[:4]] == [429, 500, SILENCE, 200]
    times = [when for _, when in store.answers]
    assert times[1] - times[0] >= 2, "Retry-After was not kept"
    assert times[3] - times[2] >= 2 + 1.4, "no back-off followed the time-out"
    assert metrics("dotprof_deliveries_total", destination="push", outcome="failed") == 3
    assert len(server.lines("status 429: not now")) == len(server.lines("works again")) == 1

    def origin(series, sample):
        return series["service_name"], sample.labels["region"], sample.nearest(("Shop.", "burn"))

    assert store.by("gc", "induced_gcs", origin) == {
        ("Shop", "west", "Shop.Memory.TrimCache(int)"): collections
    }
    assert store.by("process_cpu", "cpu", origin)["spin", "west", "burn"]
    large = store.by("loh", "loh_objects", lambda _, s: (s.stack[0], s.nearest("Shop.")))
    assert large["byte[]", "Shop.Memory.MakeBuffers(int)"] == 3
    keys = {key for push in store.pushes for s in push.profile.samples for key in s.labels}
    assert not keys & {"thread", "pid", "type"}


def test_a_refused_service_holds_up_no_other(lab):
    app, busy = lab.shop(), lab.start(native(), "chain", 100)
    with Pyroscope() as store:
        store.beyond_limit.add("Shop")
        server = serve(lab, "-p", f"{app.pid},{busy.pid}", "--push", store.url, *OFTEN)
        app.do("Collect 3 0")
        line = server.await_line("series limit")
        assert "raise the server's" in line and "(for the service Shop)" in line
        count = len(store.pushes)
        wait_until(lambda: len(store.pushes) >= count + 2)
        assert {push.labels["service_name"] for push in store.pushes} == {"spin"}
        assert not server.lines("works again")
        assert [status for status, _ in store.answers].count(FULL) < 5 * len(store.pushes)
        store.beyond_limit.clear()
        server.stop()
    assert store.by("gc", "induced_gcs", lambda series, _: series["service_name"]) == {"Shop": 3}


def test_tls_credentials_and_tenant(lab):
    tls, certificate = self_signed(lab.directory)
    password = lab.directory / "password"
    password.write_text("stale\n")
    app = lab.shop()
    with Pyroscope(tls=tls, credentials='me:a "new" \\one', tenant="team") as store:
        options = ["-p", app.pid, "--push", store.url + "/", *OFTEN, "--push-tenant", "team"]
        options += ["--push-user", "me", "--push-password-file", password]
        options += ["--label", "service_name=till", "--label", "container=app"]
        options += ["--push-names", "container"]
        doubter = serve(lab, *options)
        server = serve(lab, *options, "--push-ca-file", certificate)
        app.do("Collect 4 0")
        doubter.await_line("certificate")
        server.await_line("status 401: not now; check --push-user")
        password.write_text('a "new" \\one\n')
        doubter.stop()
        server.await_line("works again")
        server.stop()
    assert store.by("gc", "induced_gcs", lambda series, _: series["service_name"]) == {"till": 4}
    assert doubter.lines("lost the profiles")
    assert not server.lines("stale") + server.lines("new")


@pytest.mark.slow
def test_a_dead_server_costs_a_bounded_queue_and_a_bounded_exit(lab):
    busy = lab.start(native(), "chain", 1000)
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        push = ["--push", f"http://127.0.0.1:{deaf.getsockname()[1]}", "--push-timeout", "10m"]
        options = ["-p", busy.pid, "--listen", 0, *push, *OFTEN, "--push-queue", "1K"]
        server = serve(lab, *options)
        server.await_line("the queue is full")
        metrics = server.metrics()
        assert metrics("dotprof_deliveries_total", destination="push", outcome="dropped") >= 1
        assert metrics("dotprof_queue_bytes", destination="push") < 8192
        assert metrics("dotprof_cpu_samples_total") > 0
        server.stop()
    assert server.lines("lost the profiles that still waited")


@pytest.mark.slow
def test_a_refused_profile_is_not_sent_again(lab):
    busy = lab.start(native(), "chain", 100)
    with Pyroscope(400) as store:
        server = serve(lab, "-p", busy.pid, "--push", store.url, *OFTEN)
        server.await_line("lost a profile")
        wait_until(lambda: store.pushes)
        server.stop()
    assert len(server.lines("status 400: not now")) == 1 and not server.lines("try again")
    assert len(store.bodies) == len(set(store.bodies))


def encode(field, value):
    def varint(n):
        return bytes([n & 0x7F | 0x80]) + varint(n >> 7) if n > 0x7F else bytes([n])

    if isinstance(value, int):
        return varint(field << 3) + varint(value)
    return varint(field << 3 | 2) + varint(len(value)) + value


def crowded_profile():
    """One service has many samples, one has many bytes, and there are too many others."""
    texts = ["", "cpu", "nanoseconds", "process", "many", "long"]
    texts += [f"small-{i}/{i}" for i in range(120)]
    functions = range(len(texts), len(texts) + 1200)
    texts += [f"f{i}" + "x" * (5000 if i >= 200 else 0) for i in range(len(functions))]
    stacks = [(4, (1 + i // 200, 1 + i % 200)) for i in range(17_000)]
    stacks += [(5, (i,)) for i in random.Random(1).sample(range(201, 1201), 1000)]
    stacks += [(6 + i, (1,)) for i in range(120)]
    kind = encode(1, 1) + encode(2, 2)
    parts = [encode(1, kind), encode(11, kind), encode(12, 1)]
    parts += [encode(6, text.encode()) for text in texts]
    for id, name in enumerate(functions, start=1):
        parts.append(encode(5, encode(1, id) + encode(2, name)))
        parts.append(encode(4, encode(1, id) + encode(4, encode(1, id))))
    for process, stack in stacks:
        label = encode(3, encode(1, 3) + encode(2, process))
        parts.append(encode(2, b"".join(encode(1, id) for id in stack) + encode(2, 1) + label))
    return gzip.compress(b"".join(parts), 1)


def test_large_profiles_are_split_within_the_limits(lab):
    (lab.directory / "crowded").write_bytes(crowded_profile())
    (lab.directory / "requests").mkdir()
    run(ROOT / "build/tools/push_requests", "crowded", "requests", cwd=lab.directory)
    pushes = [read_push(file.read_bytes()) for file in (lab.directory / "requests").iterdir()]
    totals = Counter()
    for push, weight in pushes:
        assert weight <= 2_000_000
        totals[push.labels["service_name"]] += push.profile.total("cpu")
    assert (totals["many"], totals["long"], totals["other"], len(totals)) == (17_000, 1000, 22, 101)
    assert len({(push.labels["service_name"], push.time // 10**6) for push, _ in pushes}) == len(
        pushes
    )
