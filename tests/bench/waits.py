"""What `offcpu`, `contention` and `dotprof threads` cost."""

import statistics
import time

from loads import busy_web
from meters import bpf_runs, cpu_seconds, reap, row, start_dotprof
from meters import start_quietly, table
from toolchain import RELEASE

SECONDS = 10


def measure(lab, title, pid, event):
    capture = start_dotprof(lab, "-p", pid, "-e", event)
    time.sleep(2)
    before = bpf_runs(capture.process)[0], cpu_seconds(capture.process)
    time.sleep(SECONDS)
    after = bpf_runs(capture.process)[0], cpu_seconds(capture.process)
    capture.stop()
    row(title, f"`{event}`", *(f"{(b - a) / SECONDS:.1%}" for a, b in zip(before, after)))


def waits(labs):
    table("Workload", "Event", "BPF, of a core", "dotprof, of a core")
    with labs() as lab:
        measure(lab, "A web service under wrk", busy_web(lab).pid, "offcpu")
    for title, job, event in [
        ("Two threads that switch as fast as they can", "MakeNoise", "offcpu"),
        ("1,000 threads that stay asleep", "Doze 1000 1000000", "offcpu"),
        ("8 threads that queue for two locks", "TakeInOrder Monitor 8", "contention"),
    ]:
        with labs() as lab:
            app = lab.shop()
            app.do(job)
            measure(lab, title, app.pid, event)
    table("`dotprof threads`, median of 5", "CPU time")
    for threads in (100, 1000):
        with labs() as lab:
            app = lab.shop()
            app.do(f"Doze {threads} 1000000")
            runs = [reap(start_quietly(lab, RELEASE, "threads", "-p", app.pid)) for _ in range(5)]
            row(f"{threads:,} threads", f"{statistics.median(run.cpu for run in runs):.2f} s")
