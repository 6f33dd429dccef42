"""A FUSE mount that can stop answering, in a mount namespace of its own."""

import signal
from contextlib import contextmanager

import toolchain
from lab import read_line


def mirror():
    return toolchain.compiled("fuse_mirror", "gcc", "fuse_mirror.c", "-w", "-lfuse3")


class Mount:
    def __init__(self, lab):
        self.lab = lab
        number = len(lab.processes)
        self.source, self.path = (lab.directory / f"{n}-{number}" for n in ("source", "mount"))
        self.source.mkdir()
        self.path.mkdir()
        self.server = lab.start("unshare", "--mount", mirror(), self.source, self.path)
        assert read_line(self.server.stdout) == "ready"
        self.enter = ["nsenter", "--mount", f"--target={self.server.pid}"]

    def app(self, *command, **settings):
        return self.lab.app(*self.enter, *command, **settings)

    def shop(self, has_runtime=False, **settings):
        """With its own files on the mount, and perhaps all of its runtime too."""
        if has_runtime:
            whole = toolchain.published("self-contained", "SelfContained=true")
            toolchain.run("cp", "-rs", f"{whole}/.", self.source)
            return self.app(self.path / "Shop", **settings)
        toolchain.run(
            "cp", "-r", "--remove-destination", f"{toolchain.built('Shop').parent}/.", self.source
        )
        return self.app(toolchain.host(10), self.path / "Shop.dll", **settings)

    @contextmanager
    def dead(self):
        self.server.send_signal(signal.SIGUSR1)
        assert read_line(self.server.stdout) == "done"
        try:
            yield
        finally:
            self.server.send_signal(signal.SIGUSR2)
            assert read_line(self.server.stdout) == "done"
