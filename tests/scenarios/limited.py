"""A cgroup of the test's own, with a CPU or a memory limit."""

import re
from contextlib import contextmanager
from pathlib import Path

from toolchain import unavailable

V1, V2 = Path("/sys/fs/cgroup/cpu"), Path("/sys/fs/cgroup")


def read_stat(text):
    """The periods, those that were throttled, and the nanoseconds of that."""
    stat = {key: int(value) for key, value in map(str.split, text.strip().splitlines())}
    time = stat["throttled_time"] if "throttled_time" in stat else 1000 * stat["throttled_usec"]
    return stat["nr_periods"], stat["nr_throttled"], time


def figures(vitals):
    return vitals["cpu_periods"], vitals["throttled_periods"], vitals["throttled_ns"]


class Limited:
    """Processes go into a cgroup below the one that has the limit, as in a pod."""

    def __init__(self, directory):
        self.directory = directory
        self.inner = directory / "inner"
        self.prefix = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', self.inner]

    def limit(self, cores):
        quota = round(cores * 100_000)
        name = "cpu.max" if (self.directory / "cpu.max").exists() else "cpu.cfs_quota_us"
        (self.directory / name).write_text(str(quota))

    def stat(self):
        return read_stat((self.directory / "cpu.stat").read_text())


@contextmanager
def limited(lab):
    control = V2 / "cgroup.subtree_control"
    is_v2 = control.exists() and "cpu" in control.read_text().split()
    if not is_v2 and not (V1 / "cpu.cfs_quota_us").exists():
        unavailable("no cgroup hierarchy has the cpu controller")
    group = Limited((V2 if is_v2 else V1) / lab.directory.name)
    group.inner.mkdir(parents=True)
    try:
        yield group
    finally:
        lab.close()
        group.inner.rmdir()
        group.directory.rmdir()


@contextmanager
def memory_limited(lab, size):
    """Gives the prefix of a command. On v1 the test's own limits go on to hold for it."""
    own = re.search(r":memory:/(.*)", Path("/proc/self/cgroup").read_text())
    directory = (V2 / "memory" / own[1] if own else V2) / lab.directory.name
    group, limit = Limited(directory), directory / (
        "memory.limit_in_bytes" if own else "memory.max"
    )
    group.inner.mkdir(parents=True)
    try:
        if not limit.exists():
            unavailable("no cgroup hierarchy has the memory controller")
        limit.write_text(str(size))
        yield group.prefix
    finally:
        lab.close()
        group.inner.rmdir()
        group.directory.rmdir()
