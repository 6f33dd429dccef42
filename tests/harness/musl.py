"""Runs programs on Debian's musl. Like Alpine's, it has no unwind tables and no frame pointers."""

import os
from functools import cache
from pathlib import Path

import toolchain
from lab import App
from toolchain import BUILT, ROOT, RUNTIME_VERSIONS, WORKLOADS, make_once, run

PLATFORM = "linux-musl-x64"
LIBC = Path("/lib/x86_64-linux-musl/libc.so")
ARM64_ROOT = ROOT / "build/arm64/sysroot"
# Where an apphost has the path of its assembly.
PLACEHOLDER = b"c3ab8ff13720e8ad9047dd39466b3c8974e592c2fa383d4a3960714caef0c4f2"


def compiled(name, source, *flags):
    return toolchain.compiled(name, "musl-gcc", source, "-D_GNU_SOURCE", *flags)


@cache
def libraries():
    """Debian's C++ libraries. They ask for glibc's loader, so the shim takes its name."""
    directory = BUILT / "musl-libraries"

    def make():
        toolchain.fresh_directory(directory)
        shim = compiled("musl-shim.so", "musl_shim.c", "-shared", "-fPIC")
        (directory / "ld-linux-x86-64.so.2").symlink_to(shim)
        for name in ("libstdc++.so.6", "libgcc_s.so.1"):
            (directory / name).symlink_to(Path("/usr/lib/x86_64-linux-gnu") / name)

    return make_once(directory, make, WORKLOADS / "musl_shim.c")


def start(lab, major, assembly, *arguments, **settings):
    """By Microsoft's apphost for musl. Settings are DOTNET_* variables."""
    pack = toolchain.package(f"Microsoft.NETCore.App.Host.{PLATFORM}", RUNTIME_VERSIONS[10])
    template = (pack / "runtimes" / PLATFORM / "native/apphost").read_bytes()
    path = os.path.relpath(assembly, lab.directory).encode() + b"\0"
    at = template.index(PLACEHOLDER)
    program = lab.directory / assembly.stem
    program.write_bytes(template[:at] + path + template[at + len(path) :])
    program.chmod(0o755)
    root = toolchain.framework(major, PLATFORM).parents[2]
    settings = {"ROOT_X64": root, "ROLL_FORWARD": "Major", **settings}
    env = {f"DOTNET_{name}": value for name, value in settings.items()}
    return lab.start(program, *arguments, env={**env, "LD_LIBRARY_PATH": libraries()})


def shop(lab, major=10, **settings):
    app = App(start(lab, major, toolchain.built("Shop"), **settings))
    maps = Path(f"/proc/{app.pid}/maps").read_text()
    assert str(LIBC) in maps and "libc.so.6" not in maps
    return app


def add_arm64_program(guest, source, *flags):
    """Also busybox and dotprof, which use glibc."""
    packages = ["busybox-static", "linux-image-cloud-arm64", "musl-dev"]
    run(ROOT / "scripts/build-arm64", *packages)
    guest.add(ARM64_ROOT / "bin/busybox", "bin/busybox")
    guest.add(ROOT / "build/arm64/dotprof", "dotprof")
    guest.add(ARM64_ROOT / "lib/ld-linux-aarch64.so.1", "lib/ld-linux-aarch64.so.1")
    for library in filter(Path.is_file, ARM64_ROOT.glob("**/lib/aarch64-linux-gnu/lib*.so.*")):
        guest.add(library, f"lib/{library.name}")
    libc = ARM64_ROOT / "lib/aarch64-linux-musl/libc.so"
    guest.add(libc, "musl/libc.so")
    run(
        *["aarch64-linux-gnu-gcc", "-O2", "-nostdlib", "-Wl,-dynamic-linker,/musl/libc.so", *flags],
        *["-isystem", ARM64_ROOT / "usr/include/aarch64-linux-musl", WORKLOADS / source],
        *[ARM64_ROOT / "usr/lib/aarch64-linux-musl/Scrt1.o", f"-L{libc.parent}", "-lc"],
        *["-o", guest.root / Path(source).stem],
    )
