"""What `make install`, `make deb` and `make dist` make runs away from the checkout."""

import os
import shutil
from pathlib import Path

import pytest

from lab import wait_until
from node import MAKE, Node, add_libraries
from pprof import Profile
from toolchain import ROOT, SANITIZED, native, run

UNIT = "lib/systemd/system/dotprof.service"


def version():
    return run(SANITIZED, "--version").split()[1]


def files_below(top):
    return {str(path.relative_to(top)) for path in top.rglob("*") if path.is_file()}


def check_capture(lab, binary):
    app = lab.shop()
    with lab.recording("--pid", app.pid, binary=binary) as capture:
        app.do("Collect 3 0")
    assert capture.profile.by("induced_gcs", lambda s: s.nearest("Shop.")) == {
        "Shop.Memory.TrimCache(int)": 3
    }


def test_install_and_uninstall(lab):
    places = [f"DESTDIR={lab.directory}/a stage", "PREFIX=/opt/tools"]
    run(*MAKE, "install", *places)
    top = lab.directory / "a stage/opt/tools"
    assert files_below(top) >= {
        "bin/dotprof",
        "lib/libmono-profiler-dotprof.so",
        "share/man/man1/dotprof.1",
        "share/bash-completion/completions/dotprof",
        "share/zsh/site-functions/_dotprof",
        "share/doc/dotprof/docs/deploy/sidecar.yaml",
    }
    assert "\nExecStart=/opt/tools/bin/dotprof serve\n" in (top / UNIT).read_text()
    check_capture(lab, top / "bin/dotprof")
    run(*MAKE, "uninstall", *places)
    assert not files_below(lab.directory / "a stage")


@pytest.mark.slow
def test_install_from_a_fresh_clone(lab):
    clone = lab.directory / "clone"
    run("git", "clone", "--quiet", ROOT, clone)
    run("make", f"-j{os.cpu_count()}", "-C", clone, "install", f"PREFIX={lab.directory}/prefix")
    shutil.rmtree(clone)
    check_capture(lab, lab.directory / "prefix/bin/dotprof")


def install_package(root):
    """With a copy of this machine's database, so that dpkg checks the dependencies."""
    run(*MAKE, "deb")
    (package,) = (ROOT / "build").glob(f"dotprof_{version()}_*.deb")
    (root / "var/lib/dpkg/info").mkdir(parents=True)
    shutil.copy("/var/lib/dpkg/status", root / "var/lib/dpkg")
    shutil.copy("/var/lib/dpkg/info/format", root / "var/lib/dpkg/info")
    dpkg = [
        "dpkg",
        f"--root={root}",
        "--force-script-chrootless",
        "--no-triggers",
        "--log=/dev/null",
    ]
    run(*dpkg, "--install", package)
    return dpkg


def test_deb(lab):
    root = lab.directory / "root"
    dpkg = install_package(root)
    assert "libbpf1" in run(*dpkg, "--status", "dotprof")
    check_capture(lab, root / "usr/bin/dotprof")
    run(*dpkg, "--purge", "dotprof")
    assert not files_below(root / "usr") | files_below(root / "etc")


def test_the_unit_under_systemd(lab):
    """In a container that holds systemd and the package, and next to nothing else."""
    root = lab.directory / "root"
    install_package(root)
    manager = shutil.copy("/lib/systemd/systemd", root / "usr/lib/systemd")
    shutil.copy(native(), root / "usr/bin")
    add_libraries(root, "/lib/systemd/systemd", root / "usr/bin/dotprof")
    for executor in Path("/lib/systemd").glob("systemd-executor"):
        shutil.copy(executor, Path(manager).parent)
    units = root / "usr/lib/systemd/system"
    (root / "lib/systemd").symlink_to("../usr/lib/systemd")
    (root / "etc/os-release").touch()
    (root / "etc/default/dotprof").write_text("DOTPROF_INTERVAL=1s\n")
    (root / "var/tmp").mkdir()
    (units / "sysinit.target").write_text("[Unit]\nDefaultDependencies=no\n")
    (units / "default.target").write_text("[Unit]\nWants=dotprof.service spin.service\n")
    (units / "spin.service").write_text(
        "[Service]\nExecStart=/usr/bin/spin chain 999\nUser=65534\n"
    )
    (units / "dotprof.service.d").mkdir()
    (units / "dotprof.service.d/log.conf").write_text("[Service]\nStandardError=file:/log\n")

    def burning():
        profiles = (Profile(f.read_bytes()) for f in root.glob("var/lib/dotprof/dotprof-*"))
        return [s for profile in profiles for s in profile.samples if s.stack[0] == "burn"]

    def log():
        return (root / "log").read_text() if (root / "log").exists() else ""

    with Node(lab) as node:
        options = ["--systemd=always", "--network=none", "--security-opt=seccomp=unconfined"]
        options += ["--cap-add=SYS_ADMIN,SYS_PTRACE,DAC_READ_SEARCH,SYSLOG,MKNOD"]
        lab.start(*node.command("host", *options, "--rootfs", root, "/usr/lib/systemd/systemd"))
        wait_until(lambda: log().count("\n") > 8 or "wrote" in log() and burning())
        assert "main" in burning()[-1].stack, log()
        assert "CAP_" not in log()
        node.remove("host")


def test_dist_runs_alone(lab):
    """In a root with no C library at all."""
    run(*MAKE, "dist")
    (archive,) = (ROOT / "build").glob(f"dotprof-{version()}-linux-*.tar.gz")
    run("tar", "-xf", archive, "--strip-components=1", cwd=lab.directory)
    assert {"libbpf-dev", "libc6-dev", "libevent-dev"} <= {
        notice.stem for notice in lab.directory.glob("share/doc/dotprof/libraries/*.copyright")
    }
    root = lab.directory / "root"
    root.mkdir()
    shutil.copy(lab.directory / "bin/dotprof", root)
    script = """
        mkdir root/proc root/sys && mount --rbind /proc root/proc && mount --rbind /sys root/sys &&
        exec chroot root "$@"
    """
    app = lab.shop()
    prefix = ["unshare", "--mount", "sh", "-c", script, "sh"]
    (root / lab.directory.relative_to("/")).mkdir(parents=True)
    capture = lab.launch("--pid", app.pid, binary="/dotprof", prefix=prefix).await_start()
    capture.path = root / capture.path.relative_to("/")
    app.do("Burn 0.5")
    app.do("Collect 3 0")
    profile = capture.stop().profile
    assert profile.total("induced_gcs", lambda s: "Shop.Memory.TrimCache(int)" in s.stack) == 3
    assert profile.under("Shop.Jobs.Burn(double)") > 0.5
