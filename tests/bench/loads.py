"""The workloads."""

import os
import threading
import time

import toolchain
from meters import start_quietly
from real_programs import compiler_command, start_web


# perf 6.1 keeps a core busy once a thread of its process has ended, which would flatter dotprof.
toolchain.ENVIRONMENT["DOTNET_TC_BackgroundWorkerTimeoutMs"] = "FFFFFF"
toolchain.ENVIRONMENT["DOTNET_ThreadPool_ThreadsToKeepAlive"] = "-1"


def busy_web(lab):
    """An ASP.NET Core service under wrk, warmed up."""
    service, urls = start_web(lab)
    start_quietly(lab, "wrk", "-t1", "-c8", "-d1h", f"{urls[0]}/orders/200")
    time.sleep(10)
    return service


def compiler(lab):
    """The C# compiler, at the start of a long job."""
    path = lab.directory / "big.cs"
    body = (
        '=> xs.Where(x => x > {0}).Select(x => (x, $"{{x}}")).OrderBy(p => p.Item2).Sum(p => p.x);'
    )
    methods = (f"class C{i} {{ int M(int[] xs) {body.format(i)} }}\n" for i in range(60000))
    path.write_text("using System.Linq;\n" + "".join(methods))
    csc, *arguments = compiler_command(lab, "C#")
    process = start_quietly(lab, "dotnet", toolchain.sdk_directory() / csc, *arguments, path)
    time.sleep(0.5)
    return process


def busy_shop(lab, job, **settings):
    app = lab.shop(**settings)
    app.process.stdin.write(f"{job}\n".encode())
    return app.process


def allocating_loop(lab):
    return busy_shop(lab, "Storm alloc 3600")


class Crowd:
    """.NET services with little to do, sleeping processes, and new ones all the time."""

    def __init__(self, lab, services, sleepers, births):
        for _ in range(services):
            busy_shop(lab, "Potter 3600", GCgen0size="0x400000")
        for _ in range(sleepers):
            lab.start("sleep", "1h", stdin=None, stdout=None)
        self.done = threading.Event()
        self.spawner = threading.Thread(target=self.spawn, args=[births])
        self.spawner.start()

    def spawn(self, rate):
        due = time.monotonic()
        while not self.done.wait(max(0, due - time.monotonic())):
            os.waitpid(os.posix_spawn("/bin/true", ["true"], {}), 0)
            due += 1 / rate

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.done.set()
        self.spawner.join()
