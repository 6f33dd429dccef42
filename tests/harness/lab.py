"""Starts workloads and captures, and ends whatever a test leaves running."""

import os
import re
import select
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import toolchain
from pprof import Profile

TIMEOUT = 120
OWN_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
NOTE_CODES = set(
    re.findall(r'X\(\w+, "(.+?)"', (toolchain.ROOT / "user/model/notes.h").read_text())
)
MISSING = ("events-missing", "late-start", "probes-moved", "cpu-online")
MISREAD = ("no-trigger", "many-unnamed", "many-truncated", "no-lines")

# Under `nohup ... &` these are ignored, which children inherit. A handler is not inherited.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def read_line(pipe):
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([pipe], [], [], TIMEOUT)[0], f"no whole line came: {line}"
        byte = os.read(pipe.fileno(), 1)
        assert byte, f"the output ended: {line}"
        line += byte
    return line.decode().strip()


class App:
    """A running Shop."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid
        assert read_line(process.stdout) == "ready"

    def do(self, job):
        self.process.stdin.write(f"{job}\n".encode())
        answer = read_line(self.process.stdout)
        assert answer.startswith("done"), answer
        return answer.removeprefix("done").strip()

    def threads(self):
        names = []
        for task in Path(f"/proc/{self.pid}/task").iterdir():
            try:
                names.append((task / "comm").read_text().strip())
            except (FileNotFoundError, ProcessLookupError):
                pass
        return names

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Capture:
    def __init__(self, process, path):
        self.process = process
        self.path = path

    def await_start(self):
        line = read_line(self.process.stderr)
        assert line.startswith("dotprof: recording"), line
        return self

    def await_passes(self):
        """Until dotprof has dealt with all that came before: it has slept between passes since."""
        task = Path(f"/proc/{self.process.pid}")
        sleeps = set()

        def has_slept_enough():
            before = re.search(r"\nvoluntary_ctxt_switches.*", (task / "status").read_text())[0]
            if "poll" in (task / "wchan").read_text():
                sleeps.add(before)
            return len(sleeps) >= 4  # a pass has two sleeps at most

        wait_until(has_slept_enough)

    def finish(self, status=0):
        output, errors = self.process.communicate(timeout=TIMEOUT)
        self.output, self.summary = output.decode(), errors.decode()
        assert self.process.returncode == status, self.summary
        self.profile = Profile(self.path.read_bytes())
        return self

    def stop(self, signal_number=signal.SIGINT, status=0):
        self.process.send_signal(signal_number)
        return self.finish(status)

    def notes(self, *codes, text=""):
        """Those with one of the codes, and the text. Each must be in the summary too."""
        assert codes and NOTE_CODES >= set(codes)
        endings = tuple(f" [{code}]" for code in codes)
        found = [each for each in self.profile.comments if each.endswith(endings) and text in each]
        assert all(comment in self.summary for comment in found), self.summary
        return found

    def own_losses(self):
        """Any process of the machine can fill the buffer for reports while dotprof is stopped."""
        return [each for each in self.notes("loss", text="lost") if "reports of new" not in each]


class Lab:
    def __init__(self, directory):
        self.directory = directory
        self.processes = []

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                pipe.close()

    def start(self, *command, env=None, **options):
        # Sockets, perf maps and jitdumps stay in the test's own directory.
        places = {"TMPDIR": self.directory, "DOTNET_PerfMapJitDumpPath": self.directory}
        variables = {**toolchain.ENVIRONMENT, **places, **(env or {})}
        process = subprocess.Popen(
            [str(word) for word in command],
            env={name: str(value) for name, value in variables.items()},
            **{
                "stdin": subprocess.PIPE,
                "stdout": subprocess.PIPE,
                "bufsize": 0,
                "cwd": self.directory,
                **options,
            },
        )
        self.processes.append(process)
        return process

    def app(self, *command, **settings):
        """Settings are DOTNET_* variables."""
        env = {f"DOTNET_{name}": value for name, value in settings.items()}
        return App(self.start(*command, env=env))

    def shop(self, major=10, **settings):
        return self.app(toolchain.host(major), toolchain.built("Shop"), **settings)

    def altered_shop(self, major, alter, **settings):
        """On a copy of a runtime. `alter` gives new bytes for its library's and its GC's."""
        root = self.directory / f"runtime-{len(self.processes)}"
        toolchain.run("cp", "-rs", toolchain.host(major).parent, root)
        for path in [root / "dotnet", *root.rglob("libcoreclr.so"), *root.rglob("libclrgc.so")]:
            data = path.read_bytes()
            path.unlink()
            path.write_bytes(alter(data) if path.suffix else data)
            path.chmod(0o755)
        return self.app(root / "dotnet", toolchain.built("Shop"), **settings)

    def launch(self, *options, binary=toolchain.SANITIZED, prefix=(), env=None):
        path = self.directory / f"capture-{len(self.processes)}.pb.gz"
        command = [*prefix, binary, "-o", path, *options]
        return Capture(self.start(*command, env=env, stderr=subprocess.PIPE), path)

    def capture(self, *options, status=0, **settings):
        """One that ends by itself."""
        return self.launch(*options, **settings).finish(status)

    @contextmanager
    def recording(self, *options, **settings):
        capture = self.launch(*options, **settings).await_start()
        yield capture
        capture.stop()

    @contextmanager
    def stopped(self, process):
        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        yield
        process.send_signal(signal.SIGCONT)

    def record_job(self, app, job, *options):
        with self.recording("--pid", app.pid, *options) as capture:
            capture.answer = app.do(job)
        return capture


def with_mount(mount):
    return ["unshare", "--mount", "sh", "-c", f'mount {mount} && exec "$@"', "sh"]
