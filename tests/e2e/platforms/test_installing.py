"""The README's first command on other distributions, and the package by Debian's rules."""

import re

import pytest

from debian import debian_13
from lab import OWN_NAMESPACE
from node import MAKE
from pprof import Profile
from resources import BPFTOOL
from toolchain import ROOT, attempt, run


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def as_distribution(lab, release, commands, *mounts):
    """Runs setup.sh's functions with another os-release, and with lab's `bin` as the only PATH."""
    (lab.directory / "os-release").write_text(release)
    for name in ("dirname", "sed", "tr", "xargs", "echo", "env", "nproc"):
        script(lab.directory / "bin" / name, f'exec /bin/{name} "$@"')
    steps = [*mounts, "mount --bind os-release /etc/os-release", "PATH=$PWD/bin"]
    steps += [f"source {ROOT}/scripts/lib/setup.sh", commands]
    return attempt("unshare", "--mount", "bash", "-ec", "\n".join(steps), cwd=lab.directory)


def test_ubuntus_bpftool(lab):
    """Its wrapper fails where the running kernel's tools are not installed."""
    real = "/usr/lib/linux-tools/6.8.0-31-generic/bpftool"
    script(lab.directory / "bin/bpftool", "echo 'WARNING: bpftool not found for kernel'; exit 2")
    script(lab.directory / "bin/dpkg-query", "exit 1")
    script(
        lab.directory / "bin/apt-get",
        f"""case $* in
        *bpftool*) echo "E: Package 'bpftool' has no installation candidate"; exit 100 ;;
        *linux-tools-generic*) /bin/install -D $PWD/real {real} ;;
        esac""",
    )
    run("cp", BPFTOOL, lab.directory / "real")
    for name in ("upper", "work"):
        (lab.directory / name).mkdir()
    mounts = ["mount -t overlay -o lowerdir=/usr/lib,upperdir=upper,workdir=work none /usr/lib"]
    mounts += [f"mount --bind bin/bpftool {BPFTOOL}"]
    commands = f"need_bpftool; {ROOT}/scripts/find-bpftool"
    result = as_distribution(lab, "ID=ubuntu\nID_LIKE=debian\n", commands, *mounts)
    assert result.stdout == f"{real}\n", result.stderr


def test_the_kernels_types_as_libbpf_0_5_needs_them(lab):
    dump = [BPFTOOL, "btf", "dump", "file", "/sys/kernel/btf/vmlinux"]
    shim = ROOT / "build/tools/older_btf"
    older = re.findall(r"^\[(\d+)\] (\w+)", run(shim, *dump), re.M)
    replaced = {"ENUM64": "UNION", "DECL_TAG": "INT", "TYPE_TAG": "CONST"}
    real = re.findall(r"^\[(\d+)\] (\w+)", run(*dump), re.M)
    assert older == [(id, replaced.get(kind, kind)) for id, kind in real] != real
    app = lab.shop()
    with lab.recording("-p", app.pid, "-e", "all", prefix=[shim]) as capture:
        app.do("Collect 3 0")
    assert capture.profile.total("induced_gcs", lambda s: s.nearest("Shop.")) == 3


@pytest.mark.parametrize(
    "release, advice",
    [
        ('ID="rocky"\nID_LIKE="rhel centos fedora"\n', "dnf install make gcc clang bpftool "),
        ('ID="opensuse-leap"\nID_LIKE="suse opensuse"\n', "zypper install "),
        ("ID=arch\n", "pacman -S "),
        ("ID=gentoo\n", "what Debian calls bpftool make gcc"),
    ],
)
def test_other_distributions_are_told_their_packages(lab, release, advice):
    result = as_distribution(lab, release, "build all")
    assert result.returncode == 1 and advice in result.stderr


def test_a_warning_stops_only_the_tests_build(lab):
    (lab.directory / "new.h").write_text("#warning a newer compiler does not like this\n")
    target = ["-B", f"BUILD={lab.directory}"]
    target += ["-o", lab.directory / "generated/dotprof.skel.h"]
    target += [f"CFLAGS=-include {lab.directory}/new.h", lab.directory / "release/user/base/draw.o"]
    assert "a newer compiler" in attempt("env", "-u", "WERROR", *MAKE, *target).stderr
    assert attempt("env", "-u", "WERROR", *MAKE, *target).returncode == 0
    assert attempt(*MAKE, *target, "WERROR=-Werror").returncode != 0


@pytest.mark.slow
def test_debian_13(lab):
    root = lab.directory / "root"
    run("cp", "-a", debian_13("least"), root)
    run("git", "clone", "--quiet", ROOT, root / "dotprof")
    for name in ("hosts", "resolv.conf"):
        run("cp", f"/etc/{name}", root / "etc")
    inside = """
        mount -t proc none root/proc && mount --rbind -o ro /sys root/sys &&
        mount --rbind /dev root/dev && exec chroot root sh -c '
            cd dotprof && scripts/run --duration 1 &&
            scripts/run -- sh -c "find /usr -type f | xargs sha1sum >/dev/null"'
    """
    result = attempt(*OWN_NAMESPACE, "sh", "-c", inside, cwd=lab.directory, timeout=1800)
    assert result.returncode == 0 and "warning:" not in result.stderr, result.stderr[-5000:]
    profile = Profile((root / "dotprof/dotprof.pb.gz").read_bytes())
    summing = profile.by("samples", lambda s: (s.labels["process"], "__libc_start_main" in s.stack))
    assert summing["sha1sum", True] > 10 * summing["sha1sum", False]
