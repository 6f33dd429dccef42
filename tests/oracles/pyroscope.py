"""A stand-in for Pyroscope's push API, which enforces that server's default limits."""

import base64
import gzip
import re
import ssl
import threading
import time
from collections import Counter, deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pprof import Profile, number, read_message
from toolchain import run

PATH = "/push.v1.PusherService/Push"
RATE, BURST = 4_000_000, 2_000_000
SILENCE = "silence"
FULL = "full"


@dataclass
class Push:
    labels: dict
    profile: Profile
    time: int


def read_push(body):
    """Returns the push and its weight. An assertion fails on what the server would refuse."""
    (series,) = map(read_message, read_message(body)[1])
    pairs = [(m[1][0].decode(), m[2][0].decode()) for m in map(read_message, series[1])]
    labels = dict(pairs)
    assert len(labels) == len(pairs), "a label is repeated"
    assert labels["__name__"] and labels["service_name"] and labels["__delta__"] == "false"
    (packed,) = (sample[1][0] for sample in map(read_message, series[2]))
    plain = gzip.decompress(packed)
    message, profile = read_message(plain), Profile(packed)
    assert len(plain) <= 4 << 20, "too large"
    assert 0 < len(profile.samples) <= 16_000, "too many samples, or none"
    assert -3600 < number(message, 9) / 1e9 - time.time() < 600, "out of the ingestion window"
    assert profile.strings[0] == ""
    assert not any("-" in name for name, _ in profile.types)
    assert all(profile.text(read_message(message[11][0]), field) for field in (1, 2)), "no period"
    for table in (3, 4, 5):
        ids = [number(entry, 1) for entry in map(read_message, message[table])]
        assert ids == list(range(1, len(ids) + 1)), "ids are not sequential"
    for sample in profile.samples:
        assert len(sample.frames) <= 1000
        assert not sample.labels.keys() & labels.keys()
        assert len(labels) + len(sample.labels) <= 30, "too many labels"
        for name, value in sample.labels.items():
            assert re.fullmatch(r"[a-zA-Z_]\w*", name) and len(value) <= 2048
    return Push(labels, profile, number(message, 9)), len(plain)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.judge(self.path, self.headers, body)
        if status == SILENCE:
            self.close_connection = True
            self.rfile.read(1)
            return
        text = b"" if status == 200 else b"not now\n"
        if status == FULL:
            text = b'{"code":"resource_exhausted","message":"Maximum active series limit exceeded"}'
        self.send_response(429 if status == FULL else status)
        if status == 429:
            self.send_header("Retry-After", "2")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *_):
        pass


class Pyroscope(ThreadingHTTPServer):
    """Gives the answers in `script`, one a request, and then `usual`. Only a 200 stores."""

    def __init__(self, *script, usual=200, tls=None, credentials=None, tenant=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.script, self.usual = deque(script), usual
        self.beyond_limit = set()  # services whose series find no room
        self.credentials, self.tenant = credentials, tenant
        self.bodies, self.pushes, self.answers, self.violations = [], [], [], []
        self.allowance, self.allowance_at = BURST, time.monotonic()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        assert not self.violations

    def is_authorized(self, headers):
        basic = self.credentials and "Basic " + base64.b64encode(self.credentials.encode()).decode()
        return (headers["Authorization"], headers["X-Scope-OrgID"]) == (basic, self.tenant)

    def store(self, path, headers, body):
        assert (path, headers["Content-Type"]) == (PATH, "application/proto")
        push, weight = read_push(body)
        now = time.monotonic()
        self.allowance = min(BURST, self.allowance + RATE * (now - self.allowance_at)) - weight
        self.allowance_at = now
        assert self.allowance >= 0, "beyond the rate limit"
        for other in self.pushes:
            assert (other.labels, other.time // 10**6) != (push.labels, push.time // 10**6)
        self.pushes.append(push)

    def judge(self, path, headers, body):
        self.bodies.append(body)
        status = self.script.popleft() if self.script else self.usual
        try:
            if not self.is_authorized(headers):
                status = 401
            elif (
                self.beyond_limit and read_push(body)[0].labels["service_name"] in self.beyond_limit
            ):
                status = FULL
            elif status == 200:
                self.store(path, headers, body)
        except Exception as error:  # the test's own thread reports it
            self.violations.append(repr(error))
            status = 400
        self.answers.append((status, time.monotonic()))
        return status

    def by(self, name, type, key):
        """`key` takes a push's labels and a sample."""
        totals = Counter()
        for push in list(self.pushes):
            if push.labels["__name__"] == name:
                totals += push.profile.by(type, lambda sample: key(push.labels, sample))
        return totals

    def total(self, name, type):
        return sum(self.by(name, type, lambda *_: None).values())


def self_signed(directory):
    """A context for a server on loopback, and the file of its certificate."""
    key, certificate = directory / "key", directory / "pem"
    run(
        *"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes".split(),
        *["-subj", "/CN=store", "-addext", "subjectAltName=IP:127.0.0.1,DNS:store.test"],
        *["-keyout", key, "-out", certificate],
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    return tls, certificate
