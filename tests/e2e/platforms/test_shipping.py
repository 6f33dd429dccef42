"""What `make install`, `make deb` and `make dist` make runs away from the checkout."""

import os
import shutil
from pathlib import Path

import pytest

import resources
import toolchain
from lab import wait_until
from node import MAKE, Node, add_libraries, unpack_dist
from pprof import Profile
from pyroscope import Pyroscope, self_signed
from serving import serve
from shop import BURN, TRIM
from toolchain import ROOT, SANITIZED, run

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
    assert not run("lintian", "--allow-root", *(ROOT / "build").glob(f"dotprof_{version()}_*.deb"))
    run(*dpkg, "--purge", "dotprof")
    assert not files_below(root / "usr") | files_below(root / "etc")


def lay_out_system(root):
    """systemd, the package, a Shop that collects again and again, and next to nothing else."""
    install_package(root)
    for program in Path("/lib/systemd").glob("systemd*"):
        if program.name in ("systemd", "systemd-executor"):
            shutil.copy(program, root / "usr/lib/systemd")
    coreclr = toolchain.framework(10) / "libcoreclr.so"
    add_libraries(root, "/lib/systemd/systemd", root / "usr/bin/dotprof", coreclr)
    (root / "lib/systemd").symlink_to("../usr/lib/systemd")
    (root / "var/tmp").mkdir()
    (root / "etc/os-release").touch()
    (root / "etc/default/dotprof").write_text("DOTPROF_INTERVAL=1s\n")
    jobs = '"Burn 0.3" "Collect 1 0" ' * 10
    units = {
        "sysinit.target": "[Unit]\nDefaultDependencies=no",
        "default.target": "[Unit]\nWants=dotprof.service shop.service",
        "shop.service": f"[Service]\nExecStart=/dotnet/dotnet /app/Shop.dll {jobs}\nUser=65534\n"
        "Restart=always\nPrivateTmp=yes\nStandardOutput=null",
        "dotprof.service.d/log.conf": "[Service]\nStandardError=file:/log",
    }
    for name, text in units.items():
        (root / "usr/lib/systemd/system" / name).parent.mkdir(exist_ok=True)
        (root / "usr/lib/systemd/system" / name).write_text(text)
    (root / "log").touch()


@pytest.mark.slow
def test_the_unit_under_systemd(lab):
    root = lab.directory / "root"
    lay_out_system(root)
    options = ["--systemd=always", "--network=none", "--security-opt=seccomp=unconfined"]
    options += ["--cap-add=SYS_ADMIN,SYS_PTRACE,MKNOD"]
    options += [f"--volume={toolchain.host(10).parent}:/dotnet:ro"]
    options += [f"--volume={toolchain.built('Shop').parent}:/app:ro"]

    def has_named_gcs_and_kernel_frames():
        log = (root / "log").read_text()
        assert "CAP_" not in log and "cannot" not in log
        profiles = [Profile(f.read_bytes()) for f in root.glob("var/lib/dotprof/dotprof-*")]
        stacks = [sample.stack for profile in profiles for sample in profile.having("gcs")]
        kernel = [f for profile in profiles for f in profile.frames() if "kernel" in f.mapping]
        return any("Shop.Memory.TrimCache(int)" in stack for stack in stacks) and any(
            frame.is_named for frame in kernel
        )

    with Node(lab) as node:
        lab.start(*node.command("host", *options, "--rootfs", root, "/usr/lib/systemd/systemd"))
        wait_until(has_named_gcs_and_kernel_frames)
        pid = run(*node.inside, "pgrep", "-x", "dotprof").strip()
        status = node.path(f"/proc/{pid}/status").read_text()
        assert "Seccomp:\t2" in status and "NoNewPrivs:\t1" in status
        assert not os.access(node.path(f"/proc/{pid}/root/etc"), os.W_OK)


def test_dist_captures_and_pushes_on_another_distribution(lab):
    """In a root with no C library at all, and with its certificates where Red Hat has them."""
    root = lab.directory / "root"
    program = unpack_dist(root / "opt/a tool")
    notices = program.parent.glob("../share/doc/dotprof/libraries/*.copyright")
    assert {"libbpf1", "libc6", "libcurl4"} <= {notice.stem for notice in notices}
    tls, certificate = self_signed(lab.directory)
    for name in (
        "proc",
        "sys",
        "dev",
        "usr/bin",
        "etc/pki/tls/certs",
        lab.directory.relative_to("/"),
    ):
        (root / name).mkdir(parents=True)
    shutil.copy(certificate, root / "etc/pki/tls/certs/ca-bundle.crt")
    (root / "etc/hosts").write_text("127.0.0.1 store.test\n")
    (root / "etc/nsswitch.conf").write_text("hosts: files myhostname\n")
    (root / "usr/bin/dotprof").symlink_to("/opt/a tool/bin/dotprof")
    script = """
        mount --rbind /proc root/proc && mount --rbind /sys root/sys && exec chroot root "$@"
    """
    inside = {
        "binary": "/usr/bin/dotprof",
        "prefix": ["unshare", "--mount", "sh", "-c", script, "sh"],
    }
    app = lab.shop()
    with Pyroscope(tls=tls) as store:
        url = store.url.replace("127.0.0.1", "store.test")
        server = serve(
            lab,
            "--pid",
            app.pid,
            "--push",
            url,
            env={"no_proxy": "*", "CURL_CA_BUNDLE": ""},
            **inside,
        )
        capture = lab.launch("--pid", app.pid, **inside).await_start()
        assert resources.status(server.process.pid)["Name"] == "dotprof"
        capture.path = root / capture.path.relative_to("/")
        app.do("Burn 0.5")
        app.do("Collect 3 0")
        profile = capture.stop().profile
        server.stop()
    assert profile.total("induced_gcs", lambda s: TRIM in s.stack) == 3
    assert profile.under(BURN) > 0.5
    assert store.by("gc", "induced_gcs", lambda _, s: s.nearest("Shop.")) == {TRIM: 3}

    alone = toolchain.attempt(shutil.copy(program, lab.directory), "--version")
    assert alone.returncode == 1 and "keep the archive's" in alone.stderr
