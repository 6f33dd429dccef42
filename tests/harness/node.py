"""A container host of the test's own: its pids, mounts and images are gone when it closes."""

import ctypes
import json
import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

from lab import OWN_NAMESPACE, read_line, wait_until
from toolchain import RELEASE, ROOT, run

CLONE_NEWNET = 0x40000000
LIBC = ctypes.CDLL(None)
# Tests in other files make targets too.
MAKE = ["flock", ROOT / "Makefile", "make", "-s", "-C", ROOT]


def add_libraries(root, *programs):
    for library in set(re.findall(r"(/\S+) \(0x", run("ldd", *programs))):
        (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, root / library[1:])


class Node:
    def __init__(self, lab):
        self.lab = lab
        self.cgroup = f"/{lab.directory.name}"
        for name in ("lib/dpkg", "log", "tmp", "cache"):
            (lab.directory / "var" / name).mkdir(parents=True)
        script = """
            mount --bind /var/lib/dpkg var/lib/dpkg && mount --rbind var /var &&
            mount -t tmpfs none /run && mount -t tmpfs none /dev/shm &&
            echo ready && exec catatonit -P
        """
        outer = lab.start(*OWN_NAMESPACE, "sh", "-c", script)
        assert read_line(outer.stdout) == "ready"
        self.init = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
        self.inside = ["nsenter", f"--target={self.init}", "--pid", "--mount"]
        self.podman = [*self.inside, "podman", "--cgroup-manager=cgroupfs", "--events-backend=none"]
        self.podman.append("--log-level=error")

    def path(self, name):
        return Path(f"/proc/{self.init}/root{name}")

    def build(self, name, root, *settings):
        script = """
            root=$1 && shift && made=$(buildah from scratch) && buildah copy $made "$root" / &&
            buildah config "$@" $made && buildah commit $made $0
        """
        run(*self.inside, "sh", "-c", script, name, root, *settings)

    def command(self, name, *options, cgroup=""):
        return [
            *self.podman,
            *["run", "--interactive", f"--name={name}", "--pull=never", "--log-driver=none"],
            *["--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096", "--pids-limit=0"],
            "--ipc=none",  # podman 4.3 now and then fails to unmount a container's /dev/shm
            f"--cgroup-parent={self.cgroup}{cgroup}",
            *options,
        ]

    def inspect(self, name):
        """A container's id, and its pid on the node."""
        facts = json.loads(run(*self.podman, "inspect", "--type=container", name))[0]
        return facts["Id"], facts["State"]["Pid"]

    def remove(self, *names):
        run(*self.podman, "rm", "--force", "--time=0", *names)

    @contextmanager
    def cgroup_v2(self):
        """Where the machine mounts both, podman takes v1 unless it sees v2 alone."""
        unified = Path("/sys/fs/cgroup/unified")
        if not unified.exists():
            yield
            return
        (unified / self.cgroup[1:]).mkdir(exist_ok=True)
        run(*self.inside, "mount", "--bind", unified / self.cgroup[1:], unified.parent)
        yield
        run(*self.inside, "umount", "--lazy", unified.parent)

    @contextmanager
    def network_of(self, name):
        """For this thread."""
        theirs = self.path(f"/proc/{self.inspect(name)[1]}/ns/net")
        with open("/proc/thread-self/ns/net") as own, open(theirs) as other:
            assert LIBC.setns(other.fileno(), CLONE_NEWNET) == 0
            try:
                yield
            finally:
                assert LIBC.setns(own.fileno(), CLONE_NEWNET) == 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.lab.close()
        wait_until(lambda: not Path(f"/proc/{self.init}/ns/pid").exists())
        for line in Path("/proc/mounts").read_text().splitlines():
            _, point, kind, *_ = line.split()
            if kind in ("cgroup", "cgroup2"):
                for group, _, _ in os.walk(point + self.cgroup, topdown=False):
                    wait_until(lambda: not Path(group, "cgroup.procs").read_text())
                    os.rmdir(group)


def unpack_dist(directory):
    """The archive of `make dist`. Returns its program."""
    run(*MAKE, "dist")
    version = run(RELEASE, "--version").split()[1]
    (archive,) = (ROOT / "build").glob(f"dotprof-{version}-linux-*.tar.gz")
    directory.mkdir(parents=True)
    run("tar", "-xf", archive, "--strip-components=1", cwd=directory)
    return directory / "bin/dotprof"
