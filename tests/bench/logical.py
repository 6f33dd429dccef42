"""What a logical stack costs beside a physical one."""

import statistics
import time

import relay
from loads import busy_web
from meters import TIMER, bpf_runs, cpu_seconds, row, start_dotprof, table
from store import Store

KINDS = {"physical": ["--stacks", "physical"], "logical": [], "ids": ["--trace-ids"]}
ROUNDS = 5
SECONDS = 5


def measure(lab, pid, options):
    """Seconds for a sample, in BPF and in user space; and the CPU time of the start."""
    capture = start_dotprof(lab, "-p", pid, "-e", "cpu", "-F", 499, *options)
    start = cpu_seconds(capture.process)
    time.sleep(SECONDS)
    bpf, user = bpf_runs(capture.process, TIMER)[0], cpu_seconds(capture.process) - start
    samples = capture.stop().profile.total("samples")
    return bpf / samples, user / samples, start


def compare(lab, title, pid):
    rounds = [{kind: measure(lab, pid, KINDS[kind]) for kind in KINDS} for _ in range(ROUNDS)]

    def ratio(kind, part):
        return f"{statistics.median(r[kind][part] / r['physical'][part] for r in rounds):.2f}"

    physical = statistics.median(each["physical"][0] for each in rounds)
    logical = [ratio("logical", part) for part in range(3)]
    row(title, f"{physical * 1e6:.0f} µs", *logical, ratio("ids", 0))


def logical(labs):
    titles = ["Physical, in BPF", "BPF", "User space", "Start", "BPF, with `--trace-ids`"]
    table("Ratios to `--stacks physical`", *titles)
    with labs() as lab:
        compare(lab, "A web service", busy_web(lab).pid)
    with labs() as lab:
        service = Store(lab, 11)
        service.send(1, 10, "Light", "Order")
        service.client.process.stdin.write(service.job(1, 3600, "Light", "Order").encode() + b"\n")
        compare(lab, "A web service on .NET 11", service.pid)
    with labs() as lab:
        app = relay.start(lab, 10)
        app.do("2 Deep")
        app.process.stdin.write(b"3600 Deep\n")
        compare(lab, "A chain of 24 awaits", app.pid)
