"""Which processes are profiled, as they come and go."""

import os
import shutil
from pathlib import Path

import pytest

import toolchain
from lab import OWN_NAMESPACE, App, wait_until
from toolchain import native


def pids(profile):
    return {sample.labels["pid"] for sample in profile.samples}


def own_copy(lab):
    """Under a name that no other process on the machine has."""
    return shutil.copy(native(), lab.directory / lab.directory.name[-8:])


def test_pids(lab):
    first, second, _ = (lab.start(native(), "chain", 100) for _ in range(3))
    profile = lab.capture("-p", f"{first.pid},{second.pid}", "-d", 1).profile
    assert pids(profile) == {first.pid, second.pid}


def test_ends_with_the_last_pid(lab):
    first, second = lab.shop(), lab.shop()
    capture = lab.launch("-p", first.pid, "-p", second.pid).await_start()
    first.process.kill()
    first.process.wait()
    second.do("Collect 3 0")
    second.process.stdin.close()
    assert capture.finish().profile.total("induced_gcs") == 3


def test_comm_before_and_after_the_start(lab):
    program = own_copy(lab)
    early, _ = lab.start(program, "chain", 100), lab.start(native(), "chain", 100)
    with lab.recording("--comm", program.name) as capture:
        late = lab.start(program, "chain", 0.5)
        late.wait()
    assert pids(capture.profile) == {early.pid, late.pid}


def test_comm_of_a_dotnet_application(lab):
    name = lab.directory.name + ".Longer.Than.A.Comm"
    shop = toolchain.built("Shop")
    for suffix in (".dll", ".runtimeconfig.json"):
        shutil.copy(shop.with_suffix(suffix), lab.directory / (name + suffix))
    command = [toolchain.host(10), "exec", "--roll-forward", "Major", f"{name}.dll"]
    early, other = lab.app(*command), lab.shop()
    with lab.recording("--comm", name) as capture:
        late = lab.app(*command)
        wait_until(lambda: late.threads().count(".NET EventPipe") > 0)
        late.do("Burn 1")
        for count, app in enumerate([early, late, other], start=1):
            app.do(f"Collect {count} 0")
    assert capture.profile.by("induced_gcs", lambda s: s.labels["pid"]) == {
        early.pid: 1,
        late.pid: 2,
    }
    assert {sample.labels["process"] for sample in capture.profile.having("induced_gcs")} == {name}
    assert f"(pid {late.pid})" in capture.notes("late-start")[0]


def test_nothing_in_scope_is_told(lab):
    assert lab.capture("--comm", lab.directory.name, "-d", 0.1).notes("empty-scope")


def cgroup_mounts():
    """One of each kind that this machine has."""
    mounts = {}
    for line in Path("/proc/mounts").read_text().splitlines():
        _, point, kind, options, *_ = line.split()
        if kind == "cgroup2" or (kind == "cgroup" and "pids" in options.split(",")):
            mounts[kind] = Path(point)
    return [pytest.param(point, id=kind) for kind, point in mounts.items()]


@pytest.mark.parametrize("mount", cgroup_mounts())
def test_cgroup(lab, mount):
    container = "c0ffee00" * 8
    top = mount / lab.directory.name
    groups = [top, top / f"docker-{container}.scope", top.with_name(top.name + "-sibling")]

    def start_in(group, *command):
        return lab.start("sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', group, *command)

    try:
        for group in groups:
            group.mkdir()
        shop = [toolchain.host(10), toolchain.built("Shop")]
        inside, outside = App(start_in(groups[1], *shop)), App(start_in(groups[2], *shop))
        with lab.recording("--cgroup", top) as capture:
            late = start_in(top, native(), "chain", 0.5)
            inside.do("Collect 2 0")
            outside.do("Burn 0.3")
            late.wait()
        assert pids(capture.profile) == {inside.pid, late.pid}
        assert capture.profile.by("induced_gcs", lambda s: s.labels["container_id"]) == {
            container: 2
        }
    finally:
        lab.close()
        for group in reversed(groups):
            group.rmdir()


@pytest.mark.parametrize("mount", cgroup_mounts())
def test_cgroup_that_is_made_again(lab, mount):
    """As `systemctl restart` does it."""
    group = mount / lab.directory.name
    shop = [toolchain.host(10), toolchain.built("Shop")]
    apps = []
    try:
        group.mkdir()
        with lab.recording("--cgroup", group, "-F", 499) as capture:
            for _ in range(3):
                group.mkdir(exist_ok=True)
                enter = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', group]
                apps.append(app := App(lab.start(*enter, *shop)))
                wait_until(lambda: app.threads().count(".NET EventPipe") > 1)
                app.do("Work cpu 50")
                app.do("Collect 2 0")
                app.process.communicate()
                group.rmdir()
    finally:
        lab.close()
        if group.exists():
            group.rmdir()
    assert capture.profile.by("induced_gcs", lambda s: s.labels["pid"]) == {a.pid: 2 for a in apps}
    assert set(capture.profile.by("samples", lambda s: s.labels["pid"])) == {a.pid for a in apps}
    assert capture.notes("cgroup-gone", text=str(group))


def test_command_with_descendants_and_exec(lab):
    bystander = lab.start(native(), "chain", 100)
    other = native("other", "-DBURN=impostor")
    script = f"({native()} chain 0.5; true) & wait; exec {other} chain 0.5"
    profile = lab.capture("-F", 499, "--", "sh", "-c", script, binary=toolchain.RELEASE).profile
    assert bystander.pid not in pids(profile)
    for process, function in [("spin", "burn"), ("other", "impostor")]:
        share = profile.share(lambda s: s.labels["process"] == process and function in s.stack)
        assert share == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("prefix", [[], ["unshare", "--mount"]], ids=["here", "other mounts"])
def test_processes_that_are_gone_before_they_are_named(lab, prefix):
    (lab.directory / "bin").mkdir()
    script = f"""
        {"mount -t tmpfs none bin" if prefix else ""}
        cp {native()} bin && sleep 0.5
        echo $$; read go
        for i in $(seq 40); do bin/spin chain 0.01; done
        echo; read go; true
    """
    capture = lab.launch("-F", 999, "--", *prefix, "sh", "-c", script).await_start()
    # The shell's mounts have to last until dotprof has caught up, as a container's would.
    with open(f"/proc/{int(capture.process.stdout.readline())}/ns/mnt"):
        with lab.stopped(capture.process):
            capture.process.stdin.write(b"\n")
            capture.process.stdout.readline()
        samples = [s for s in capture.finish().profile.samples if s.stack[0] == "burn"]
    assert len({sample.labels["pid"] for sample in samples}) == 40
    assert {sample.labels["process"] for sample in samples} == {"spin"}


def test_whole_host_in_a_pid_namespace(lab):
    lab.start(native("other", "-DBURN=impostor"), "chain", 100)
    os.mkfifo(lab.directory / "jobs")
    script = f"""
        {native()} chain 100 & echo $!
        {toolchain.host(10)} {toolchain.built("Shop")} <jobs >answers & echo $!
        exec 3>jobs
        until [ -s answers ]; do sleep 0.05; done
        exec "$@"
    """
    prefix = [*OWN_NAMESPACE, "sh", "-c", script, "sh"]
    capture = lab.launch("-d", 3, prefix=prefix).await_start()
    (lab.directory / "jobs").write_text("Collect 9 0\n")
    profile = capture.finish().profile
    spin, shop = map(int, capture.output.split())
    assert set(profile.by("samples", lambda s: "burn" in s.stack and s.labels["pid"])) <= {
        spin,
        False,
    }
    assert profile.under("burn") > 0.5
    assert profile.by("induced_gcs", lambda s: (s.labels["pid"], s.nearest("Shop."))) == {
        (shop, "Shop.Memory.TrimCache(int)"): 9
    }
    assert "impostor" not in profile.names()


def test_process_in_other_namespaces(lab):
    """With its own pids and its own /tmp, seen from outside."""
    script = 'mount -t tmpfs none "$TMPDIR" && exec "$@"'
    shop = [toolchain.host(8), toolchain.built("Shop")]
    app = lab.app(*OWN_NAMESPACE, "sh", "-c", script, "sh", *shop)
    app.pid = int(Path(f"/proc/{app.pid}/task/{app.pid}/children").read_text())
    profile = lab.record_job(app, "Collect 6 0").profile
    assert profile.by("induced_gcs", lambda s: s.nearest("Shop.")) == {
        "Shop.Memory.TrimCache(int)": 6
    }
