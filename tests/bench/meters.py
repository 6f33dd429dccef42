"""Reads what a process has cost, and prints tables."""

import os
import re
import signal
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import resources
from toolchain import RELEASE, ROOT

CORES = os.cpu_count()
MEGABYTE = 1e6
FIRST_RELEASE = ROOT / "build/first-release/build/dotprof"
TIMED = {"DOTPROF_DEBUG": 1}
TRAP = 1e-6  # seconds, of a probe that the kernel emulates; see the part `floors`
TIMER, PROBES = 0, 1  # groups of programs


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


def bpf_runs(process, group=None):
    """Their seconds and their number, as the programs count them with TIMED in the environment."""
    for id, name in resources.maps_of_type(process.pid, resources.PER_CPU_ARRAY).items():
        if name == "program_times":
            entries = (each["formatted"] for each in resources.ask_about_map("dump", id))
            chosen = (each for each in entries if group in (None, each["key"]))
            sums = [cpu["value"] for each in chosen for cpu in each["values"]]
            return sum(each["time"] for each in sums) / 1e9, sum(each["runs"] for each in sums)
    return 0, 0  # the first release does not count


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


def start_dotprof(lab, *options, binary=RELEASE):
    return lab.launch(*options, binary=binary, env=TIMED if binary == RELEASE else {}).await_start()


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
