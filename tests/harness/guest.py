"""Boots a Debian kernel under QEMU with an initramfs made of this machine's files."""

import re
import shutil
from functools import cache
from pathlib import Path

from toolchain import BUILT, WORKLOADS, attempt, run, unavailable

MACHINES = {
    "x86": ("qemu-system-x86_64 -cpu max", "ttyS0"),
    # On a CPU without the LSE atomics, .NET 11 uses none of its precompiled code.
    "arm64": ("qemu-system-aarch64 -machine virt -cpu neoverse-n1", "ttyAMA0"),
}


@cache
def kernel(series):
    directory = BUILT / f"kernel-{series}"
    if not list(directory.glob("boot/vmlinuz-*")):
        directory.mkdir(parents=True, exist_ok=True)
        pattern = rf"^linux-image-{re.escape(series)}\.[0-9].*-cloud-amd64$"
        names = [line.split()[0] for line in run("apt-cache", "search", "-n", pattern).splitlines()]
        names.sort(key=lambda name: [int(number) for number in re.findall(r"\d+", name)])
        if not names or attempt("apt-get", "download", names[-1], cwd=directory).returncode:
            unavailable(f"Debian's Linux {series} cannot be had; try apt-get update")
        run("sh", "-c", "dpkg-deb -x *.deb . && rm *.deb", cwd=directory)
    return directory


class Guest:
    def __init__(self, directory):
        self.directory = directory
        self.root = directory / "root"

    def add(self, source, place):
        target = self.root / place.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, target)

    def add_libraries_of(self, *programs):
        for library in set(re.findall(r"(/\S+) \(0x", run("ldd", *programs))):
            self.add(Path(library), library)

    def boot(self, machine, kernel_directory, init, cpus=2):
        """Returns the console's text."""
        self.add(WORKLOADS / "guests" / init, "init")
        run("sh", "-c", "find . | cpio --quiet -o -H newc >../initramfs", cwd=self.root)
        emulator, console = MACHINES[machine]
        result = attempt(
            *["timeout", 590],
            *f"{emulator} -accel tcg -smp {cpus} -m 2G -nic none -display none -no-reboot".split(),
            *["-kernel", next(kernel_directory.glob("boot/vmlinuz-*")), "-initrd", "initramfs"],
            *["-append", f"console={console} quiet panic=-1", "-serial", "file:console"],
            cwd=self.directory,
        )
        text = (self.directory / "console").read_text(errors="replace")
        assert result.returncode == 0, result.stderr + text[-4000:]
        return text
