"""What a service's requests pay. Rounds with and without a tool take turns."""

import re
import subprocess
from contextlib import contextmanager

from meters import PROBES, TIMED, TRAP, bpf_runs, cpu_seconds, interval, row, table
from real_programs import start_garnet, start_web
from rivals import interrupt, start_trace
from toolchain import RELEASE, run

ROUNDS = 12


def profiled(lab, pid, events):
    return lab.recording("-p", pid, "-e", events, binary=RELEASE, env=TIMED)


@contextmanager
def traced(lab, pid, profile):
    trace = start_trace(lab, pid, profile)
    yield
    interrupt(trace)


def percent(values):
    return "{:+.1%} ± {:.1%}".format(*interval(values))


def requests(labs):
    table("A web service", "CPU time for a request", "BPF and traps alone")
    with labs() as lab:
        service, urls = start_web(lab)

        def load(seconds):
            before = cpu_seconds(service)
            output = run("wrk", "-t1", "-c8", f"-d{seconds}", f"{urls[0]}/orders/200")
            return cpu_seconds(service) - before, int(re.search(r"(\d+) requests in", output)[1])

        def in_bpf(capture):
            return bpf_runs(capture.process)[0] + bpf_runs(capture.process, PROBES)[1] * TRAP

        load(10)
        added, counted = [], []
        for _ in range(ROUNDS):
            plain = load(4)
            with profiled(lab, service.pid, "all") as capture:
                load(3)  # which uses up the budgets that the events start with
                before = in_bpf(capture)
                cpu, count = load(4)
                counted.append((in_bpf(capture) - before) / cpu)
            added.append(cpu / count / (plain[0] / plain[1]) - 1)
        row("`-e all`", percent(added), percent(counted))


def slowest_percent(port):
    command = ["redis-benchmark", "-p", port, "-c", 8, "-r", 10000, "-n", 100000, "--csv"]
    output = run(*command, "ZADD", "z", "__rand_int__", "m__rand_int__")
    names, values = (line.replace('"', "").split(",") for line in output.splitlines()[-2:])
    return float(values[names.index("p99_latency_ms")])


def garnet(labs):
    table("Garnet under redis-benchmark", "p99 without", "p99 with", "Change")
    with labs() as lab:
        server, port = start_garnet(lab, stderr=subprocess.DEVNULL)
        for _ in range(3):
            slowest_percent(port)
        for title, tool, choice in [
            ("`dotprof`", profiled, "cpu,gc,alloc,loh"),
            ("`dotprof -e all`", profiled, "all"),
            ("dotnet-trace's sampler", traced, "dotnet-sampled-thread-time"),
        ]:
            pairs = []
            for _ in range(ROUNDS):
                plain = slowest_percent(port)
                with tool(lab, server.pid, choice):
                    slowest_percent(port)  # while the tool starts
                    pairs.append((plain, slowest_percent(port)))
            means = (f"{interval(each)[0]:.2f} ms" for each in zip(*pairs))
            row(title, *means, percent([slow / plain - 1 for plain, slow in pairs]))
