"""Reads what a process has cost, and prints tables."""

import os
import re
import signal
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from lab import read_line
from toolchain import RELEASE, ROOT

CORES = os.cpu_count()
MEGABYTE = 1e6


def cpu_seconds(process):
    return time.clock_gettime((~process.pid << 3) | 2)


def descriptors(process, key):
    """The facts of each BPF program or map that it holds."""
    found = {}
    for path in Path(f"/proc/{process.pid}/fdinfo").iterdir():
        try:
            facts = dict(re.findall(r"(\w+):\s+(\S+)", path.read_text()))
        except FileNotFoundError:
            continue
        if key in facts and "link_id" not in facts:
            found[facts[key]] = facts
    return found.values()


def bpf_runs(process, type=None):
    """Their seconds and their number. Types: 2 is a uprobe's, and 7 a timer's."""
    programs = [p for p in descriptors(process, "prog_id") if type in (None, int(p["prog_type"]))]
    return sum(int(p["run_time_ns"]) for p in programs) / 1e9, sum(
        int(p["run_cnt"]) for p in programs
    )


def map_megabytes(process):
    return sum(int(facts["memlock"]) for facts in descriptors(process, "map_id")) / MEGABYTE


def resident_megabytes(process, field="VmRSS"):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) * 1024 / MEGABYTE


def wake_ups(process):
    statuses = "".join(
        path.read_text() for path in Path(f"/proc/{process.pid}").glob("task/*/status")
    )
    return sum(map(int, re.findall(r"\nvoluntary_ctxt_switches:\s+(\d+)", statuses)))


def start_bpf_clock(lab, *pid):
    clock = lab.start(ROOT / "build/tools/bpf_clock", *pid)
    assert read_line(clock.stdout) == "ready"
    return clock


@dataclass
class Spent:
    cpu: float
    megabytes: float
    bpf: float = 0


def reap(process):
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode in (0, -signal.SIGINT), process.args
    return Spent(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / MEGABYTE)


def start_quietly(lab, *command):
    return lab.start(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def start_dotprof(lab, *options):
    return lab.launch(*options, binary=RELEASE).await_start()


def stop_dotprof(capture):
    bpf, maps = bpf_runs(capture.process)[0], map_megabytes(capture.process)
    capture.process.send_signal(signal.SIGINT)
    spent = reap(capture.process)
    return Spent(spent.cpu + bpf, spent.megabytes + maps, bpf)


def interval(values):
    """The mean, and the half-width of its 95% interval."""
    return statistics.mean(values), 2.2 * statistics.stdev(values) / len(values) ** 0.5


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|")


def table(*titles):
    print()
    row(*titles)
    print("|---" * len(titles) + "|")
