"""Boots a Debian kernel under QEMU with an initramfs made of this machine's files."""

import base64
import re
import shutil
from functools import cache
from pathlib import Path

from toolchain import BUILT, attempt, run, unavailable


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
        run("sh", "-c", "dpkg-deb --fsys-tarfile *.deb | tar x ./boot && rm *.deb", cwd=directory)
    return next(directory.glob("boot/vmlinuz-*"))


class Guest:
    def __init__(self, directory):
        self.directory = directory
        self.root = directory / "root"
        self.add(Path("/bin/busybox"), "bin/busybox")

    def add(self, source, place):
        target = self.root / place.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, target)

    def add_libraries_of(self, *programs):
        for library in set(re.findall(r"(/\S+) \(0x", run("ldd", *programs))):
            self.add(Path(library), library)

    def boot(self, series, init):
        """Returns the console's text and the bytes that init wrote, in base64, to ttyS1."""
        self.add(init, "init")
        run("sh", "-c", "find . | cpio --quiet -o -H newc >../initramfs", cwd=self.root)
        run(
            *"qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 2G -nic none -display none -no-reboot".split(),
            *["-kernel", kernel(series), "-initrd", "initramfs"],
            *["-append", "console=ttyS0 quiet panic=-1"],
            *["-serial", "file:console", "-serial", "file:result"],
            cwd=self.directory,
        )
        console = (self.directory / "console").read_text(errors="replace")
        return console, base64.b64decode((self.directory / "result").read_bytes())
