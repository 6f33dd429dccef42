"""What scripts/soak runs, as the first process of a PID namespace."""

import json
import os
import shutil
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import resources
import toolchain
from fuse import Mount
from lab import Lab, read_line, wait_until
from serving import fetch, serve

ROUND_SECONDS = 4
CYCLE = 15  # rounds, in which each fault comes once
FIBONACCI_27 = 196418
# How far the last third's peak may exceed the peak before it: a factor, and an amount for noise.
GROWTH = {
    "MiB": (1.1, 2),
    "descriptors": (1.1, 20),
    "threads": (1, 8),
    "children": (1, 4),
    "entries": (1.1, 10),
}


class Soak:
    def __init__(self, lab):
        self.lab = lab
        self.plugin = toolchain.built("Plugin")
        web = lab.start("dotnet", toolchain.built("Web"))
        self.orders = read_line(web.stdout).split()[0] + "/orders/200"
        self.right_orders = json.loads(fetch(self.orders)[1])
        assert len(self.right_orders) == 200
        self.shop = lab.shop()
        self.logging_shop = lab.shop(PerfMapEnabled=3)
        options = "--events all --sessions --listen 0 --history 1m --output-dir profiles".split()
        binary = shutil.copy(toolchain.RELEASE, lab.directory)
        self.server = serve(lab, *options, binary=binary)
        self.rounds = 0
        self.mount, self.mounted, self.outage = Mount(lab), None, ExitStack()
        mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
        self.cgroup = next(Path(m[1]) for m in mounts if m[2] == "cgroup2") / lab.directory.name
        self.cgroup.mkdir()
        self.follower = serve(lab, "--cgroup", self.cgroup, "--listen", 0, binary=binary)
        self.service = None

    def end(self, app):
        app.process.communicate()
        assert app.process.returncode == 0
        self.lab.processes.remove(app.process)

    def stop_dotprof(self, with_children):
        """A process that has sessions floods them, and exits."""
        app = self.lab.shop()
        wait_until(lambda: app.threads().count(".NET EventPipe") > 1)
        pids = [self.server.process.pid]
        pids += resources.children(pids[0]) if with_children else []
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        app.do("Throw 5000 0")
        self.end(app)
        for pid in pids:
            os.kill(pid, signal.SIGCONT)

    def kill_mount(self):
        """Under a process whose files dotprof has not read yet."""
        with self.lab.stopped(self.server.process):
            self.mounted = self.mount.shop(TieredCompilation=0)
            self.mounted.do("Work cpu 1")
            self.outage.enter_context(self.mount.dead())
        self.mounted.do("Work cpu 200")

    def revive_mount(self):
        self.outage.close()
        if self.mounted:
            self.end(self.mounted)
        self.mounted = None

    def end_service(self):
        if self.service:
            self.end(self.service)
        self.cgroup.rmdir()

    def restart_service(self):
        """As systemd does, in a new cgroup at the same path. Both servers must see it."""
        self.end_service()
        self.cgroup.mkdir()
        enter = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', self.cgroup]
        self.service = app = self.lab.app(*enter, toolchain.host(10), toolchain.built("Shop"))
        for server in (self.server, self.follower):
            server.get("/metrics")  # by its answer, it has caught up
        app.do("Collect 3 0")
        for server in (self.server, self.follower):
            assert server.metrics()("dotprof_induced_gcs_total", pid=app.pid) == 3

    def cause_fault(self):
        step = self.rounds % CYCLE
        if step == 2:
            self.stop_dotprof(with_children=self.rounds // CYCLE % 2)
        elif step == 5:
            self.kill_mount()
        elif step == 14:
            self.revive_mount()
        elif step % 4 == 0:
            self.restart_service()

    def run_round(self):
        self.rounds += 1
        for _ in range(20):
            assert json.loads(fetch(self.orders)[1]) == self.right_orders
        assert self.shop.do("Work cpu 5") == str(5 * FIBONACCI_27)
        assert int(self.shop.do("Collect 2 1")) >= 3
        for job in ("Allocate 1", "AllocateLarge 2", "Throw 3 2", "WaitForLock Monitor 1 20"):
            self.shop.do(job)
        churning = (self.shop, self.logging_shop)[self.rounds % 2]
        churning.do(f"RunAndFree Method{self.rounds}")
        churning.do(f"LoadAndUnload {self.plugin}")
        self.come_and_go()
        self.cause_fault()
        self.server.get("/debug/pprof/all?client=soak")

    def come_and_go(self):
        visitor = self.lab.shop()
        visitor.do("MakeMethods 100")
        visitor.do("Wander 20 0.1")
        assert visitor.do("Work cpu 1") == str(FIBONACCI_27)
        if self.rounds % 2:
            visitor.process.kill()
        visitor.process.communicate()
        assert visitor.process.returncode == (-9 if self.rounds % 2 else 0)
        self.lab.processes.remove(visitor.process)
        # A new file each time, as a build server has them.
        program = shutil.copy("/bin/sh", self.lab.directory / f"job-{self.rounds}")
        toolchain.run(program, "-c", "for i in $(seq 20); do /bin/true; done")
        os.unlink(program)

    def measure(self):
        pid = self.server.process.pid
        status = resources.status(pid)
        return {
            "MiB": int(status["VmRSS"].split()[0]) >> 10,
            "descriptors": len(resources.descriptors(pid)),
            "threads": int(status["Threads"]),
            "children": len(resources.children(pid)),
            "entries": sum(resources.hash_maps(pid).values()),
        }

    def run_minute(self):
        """The peak of each measure."""
        end, readings = time.monotonic() + 60, []
        while (start := time.monotonic()) < end:
            self.run_round()
            time.sleep(max(0, start + ROUND_SECONDS - time.monotonic()))
            if not readings or self.rounds % 3 == 0:
                readings.append(self.measure())
        return {name: max(reading[name] for reading in readings) for name in GROWTH}


def still_growing(minutes):
    split = len(minutes) * 2 // 3
    for name, (factor, noise) in GROWTH.items():
        before, after = (max(m[name] for m in part) for part in (minutes[:split], minutes[split:]))
        if after > before * factor + noise:
            yield f"{name} grew from {before} to {after}"


def main(count):
    assert os.getpid() == 1 and count >= 3, "usage: scripts/soak [MINUTES], with 3 or more"
    with tempfile.TemporaryDirectory(prefix="dotprof-") as directory:
        lab = Lab(Path(directory))
        soak, minutes = Soak(lab), []
        print("minute", "rounds", *GROWTH, sep="\t")
        try:
            for minute in range(1, count + 1):
                minutes.append(soak.run_minute())
                print(minute, soak.rounds, *minutes[-1].values(), sep="\t")
        finally:
            soak.revive_mount()
            soak.end_service()
        soak.follower.stop()
        seen = soak.server.metrics()("dotprof_induced_gcs_total", pid=soak.shop.pid)
        print(f"induced GCs of the long-lived process: {seen:.0f}")
        soak.server.stop()
        lab.close()
    print(*(line for line in soak.server.log if "wrote" not in line), sep="\n")
    assert seen >= 3 * (soak.rounds - 5)
    sys.exit("; ".join(still_growing(minutes)) or 0)


if __name__ == "__main__":
    main(int(sys.argv[1]))
