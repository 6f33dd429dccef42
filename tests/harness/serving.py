"""Runs `dotprof serve`, and reads its log and its pages."""

import re
import signal
import subprocess
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import toolchain
from lab import TIMEOUT, wait_until
from pprof import Profile

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(url, headers=None, method="GET"):
    """The status and the body."""
    request = urllib.request.Request(url, headers=headers or {}, method=method)
    try:
        with DIRECT.open(request, timeout=TIMEOUT) as answer:
            return answer.status, answer.read()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read()


def in_background(function, *arguments):
    pool = ThreadPoolExecutor(1)
    future = pool.submit(function, *arguments)
    pool.shutdown(wait=False)
    return future


class Metrics:
    def __init__(self, text):
        self.text = text
        self.rows = [
            (name, dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)), float(value))
            for name, labels, value in re.findall(r"^(\w+)(\{.*\})? (\S+)$", text, re.M)
        ]

    def __call__(self, name, **labels):
        """The sum of the series that match. There must be one."""
        wanted = {key: str(value) for key, value in labels.items()}.items()
        values = [v for each, its, v in self.rows if each == name and wanted <= its.items()]
        assert values, self.text
        return sum(values)


class Server:
    def __init__(self, process):
        self.process = process
        self.log = []
        self.reader = threading.Thread(target=self.read_log, daemon=True)
        self.reader.start()
        self.await_line("dotprof: recording")
        found = re.search(r"listening on (http://\S+)/", "\n".join(self.log))
        self.url = found and found[1]

    def read_log(self):
        for line in self.process.stderr:
            self.log.append(line.decode().rstrip("\n"))

    def lines(self, text):
        return [line for line in self.log if text in line]

    def await_line(self, text, count=1):
        wait_until(lambda: len(self.lines(text)) >= count or not self.reader.is_alive())
        assert len(self.lines(text)) >= count, "\n".join(self.log)
        return self.lines(text)[count - 1]

    def get(self, path):
        status, body = fetch(self.url + path)
        assert status == 200, body
        return body

    def profile(self, path="all"):
        return Profile(self.get(f"/debug/pprof/{path}"))

    def metrics(self):
        return Metrics(self.get("/metrics").decode())

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        self.finish()

    def finish(self):
        status = self.process.wait(TIMEOUT)
        self.reader.join(TIMEOUT)
        assert status == 0, "\n".join(self.log)
        assert all(line.startswith("dotprof: ") for line in self.log), "\n".join(self.log)


def serve(lab, *options, binary=toolchain.SANITIZED, prefix=(), env=None):
    return Server(lab.start(*prefix, binary, "serve", *options, env=env, stderr=subprocess.PIPE))
