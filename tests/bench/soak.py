"""What scripts/soak runs, as the first process of a PID namespace."""

import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import resources
import toolchain
from lab import Lab, read_line
from serving import fetch, serve

ROUND_SECONDS = 4
FIBONACCI_27 = 196418
# How far the last third's peak may exceed the peak before it: a factor, and an amount for noise.
GROWTH = {"MiB": (1.1, 2), "descriptors": (1.1, 20), "threads": (1, 8), "entries": (1.1, 10)}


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
        for minute in range(1, count + 1):
            minutes.append(soak.run_minute())
            print(minute, soak.rounds, *minutes[-1].values(), sep="\t")
        seen = soak.server.metrics()("dotprof_induced_gcs_total", pid=soak.shop.pid)
        print(f"induced GCs of the long-lived process: {seen:.0f}")
        soak.server.stop()
        lab.close()
    print(*(line for line in soak.server.log if "wrote" not in line), sep="\n")
    assert seen >= 3 * (soak.rounds - 5)
    sys.exit("; ".join(still_growing(minutes)) or 0)


if __name__ == "__main__":
    main(int(sys.argv[1]))
