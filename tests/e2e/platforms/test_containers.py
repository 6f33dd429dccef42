"""The image under podman, with the manifests' own capabilities, as a sidecar and from outside."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import nullcontext
from pathlib import Path

import pytest
import yaml

import toolchain
from images import lay_out, lay_out_orders
from lab import App, Lab, read_line
from node import MAKE, Node
from pyroscope import Pyroscope
from serving import Server, fetch, in_background
from toolchain import ROOT, SANITIZED, attempt, run

POD_UID = "5b1c0e3a-7d42-4f0b-9a11-3c6e8f2d4b70"
OWN_USERS = ["--uidmap=0:200000:65536", "--gidmap=0:200000:65536"]
CONFINED = ["--read-only", "--user=1654", "--cap-drop=ALL", "--network=none"]
OWN_TMPDIR = ["--tmpfs=/scratch:mode=1777", "--env=TMPDIR=/scratch"]
TRIM_CACHE = "Shop.Memory.TrimCache(int)"


def manifest(name):
    return yaml.safe_load((ROOT / "docs/deploy" / name).read_text())


def security_of(name):
    return manifest(name)["spec"]["template"]["spec"]["containers"][-1]["securityContext"]


CAPABILITIES = security_of("sidecar.yaml")["capabilities"]["add"]


@pytest.fixture(scope="module")
def images():
    lab = Lab(Path(tempfile.mkdtemp(prefix="dotprof-")))
    lab.directory.chmod(0o755)
    with Node(lab) as node:
        run(*node.inside, *MAKE, "image", "IMAGE=dotprof")
        root, version = lay_out_orders(lab.directory / "new")
        node.build("new", root)
        old = toolchain.framework(8)
        node.build(
            "old",
            lay_out(lab.directory / "old", old.parents[2], version, toolchain.built("Shop"), old),
        )
        yield node
    shutil.rmtree(lab.directory)


@pytest.fixture
def node(images, request):
    with images.cgroup_v2() if getattr(request, "param", None) == "v2" else nullcontext():
        yield images
        images.remove("--ignore", "dotprof")
        images.remove("--all")


@pytest.fixture
def store():
    with Pyroscope() as server:
        yield server


def on_cgroups(usually, also):
    """ "own" is the machine's own kind."""
    kinds = [usually, pytest.param(also, marks=pytest.mark.slow)]
    return pytest.mark.parametrize("node", kinds, indirect=True)


class Orders:
    def __init__(self, node, name, *options, cgroup=""):
        self.node, self.name = node, name
        program = ["new", "/dotnet/dotnet", "/app/Orders.dll"]
        self.url = read_line(
            node.lab.start(*node.command(name, *options, *program, cgroup=cgroup)).stdout
        )

    def get(self, *paths):
        with self.node.network_of(self.name):
            assert [fetch(self.url + path)[0] for path in paths] == [200] * len(paths)


def shop(node, name, *options, cgroup=""):
    program = ["old", "/dotnet/dotnet", "/app/Shop.dll"]
    return App(node.lab.start(*node.command(name, *options, *program, cgroup=cgroup)))


def dotprof_command(node, options, arguments, capabilities=CAPABILITIES):
    confinement = ["--read-only", "--read-only-tmpfs=false", "--security-opt=no-new-privileges"]
    confinement += ["--cap-drop=ALL", *(f"--cap-add={each}" for each in capabilities)]
    return node.command("dotprof", *confinement, *options, "dotprof", *arguments)


def start_dotprof(node, *options, arguments=()):
    return Server(
        node.lab.start(*dotprof_command(node, options, arguments), stderr=subprocess.PIPE)
    )


def interrupt(capture):
    """nsenter passes no signal on."""
    outer = capture.process.pid
    os.kill(int(Path(f"/proc/{outer}/task/{outer}/children").read_text()), signal.SIGINT)
    return capture.finish()


def stop_dotprof(node, server):
    run(*node.podman, "kill", "--signal=TERM", "dotprof")
    server.finish()


def work_of(profile, type, prefix, label):
    return profile.by(type, lambda sample: (sample.labels.get(label), sample.nearest(prefix)))


def test_manifests_agree():
    assert manifest("compose.yaml")["services"]["dotprof"]["cap_add"] == CAPABILITIES
    assert "label=type:spc_t" in manifest("compose.yaml")["services"]["dotprof"]["security_opt"]
    with_sessions = [each.replace("READ_SEARCH", "OVERRIDE") for each in CAPABILITIES]
    pods = [(security_of(name), CAPABILITIES) for name in ("sidecar.yaml", "daemonset.yaml")]
    for security, added in (*pods, (manifest("debug.yaml")["securityContext"], with_sessions)):
        assert security["capabilities"] == {"drop": ["ALL"], "add": added}
        assert "privileged" not in security and security["seLinuxOptions"] == {"type": "spc_t"}
    for name in ("sidecar.yaml", "daemonset.yaml", "compose.yaml", "../guides/deploy.md"):
        image = "localhost/" + run(SANITIZED, "--version").strip().replace(" ", ":")
        assert image in (ROOT / "docs/deploy" / name).read_text()


@on_cgroups("v2", "own")
def test_sidecar(node):
    orders = Orders(node, "orders", *CONFINED, *OWN_TMPDIR)
    neighbour = shop(node, "neighbour", *CONFINED)
    pod = ["--pid=container:orders", "--network=container:orders"]
    server = start_dotprof(node, *pod, "--env=DOTPROF_LABEL=pod=orders-1,namespace=prod")
    assert server.url == "http://127.0.0.1:7117"
    neighbour.do("Collect 3 0")
    neighbour.do("Burn 0.5")
    orders.get("/price/1500", "/trim/7", "/invoices/11")
    with node.network_of("orders"):
        profile, cpu = server.profile("all"), server.profile("profile?last=60")
    stop_dotprof(node, server)

    id = node.inspect("orders")[0]
    assert work_of(profile, "induced_gcs", "Orders.", "container_id") == {
        (id, "Orders.Program.Trim(int)"): 7
    }
    assert (
        work_of(profile, "loh_objects", "Orders.", "pod")[
            "orders-1", "Orders.Program.Invoices(int)"
        ]
        == 11
    )
    priced = [s for s in cpu.samples if "Orders.Program.Price(int)" in s.stack]
    assert priced and all(s.nearest("Microsoft.AspNetCore.Server.Kestrel.") for s in priced)
    assert all(f.is_named for s in priced for f in s.frames if f.is_managed)
    assert not any("[truncated]" in s.stack for s in priced)
    assert {s.labels["process"] for s in profile.samples} <= {"Orders", "dotprof"}
    assert not any("CAP_" in comment for comment in profile.comments)


@pytest.mark.slow
@pytest.mark.parametrize("missing", [each for each in CAPABILITIES if each != "PERFMON"])
def test_each_capability_is_needed_and_asked_for(node, missing):
    app = shop(node, "shop", *CONFINED)
    # Another user of perf events takes what the kernel lets root lock without the capability.
    other = node.lab.launch("--container=shop", "-e", "cpu", prefix=node.inside).await_start()
    rest = [each for each in CAPABILITIES if each != missing]
    options = ["--pid=container:shop", "--network=none", "--ulimit=memlock=65536:65536"]
    command = dotprof_command(node, options, ["-d", 2, "-F", 999, "-o", "-"], rest)
    result = in_background(lambda: attempt(*command))
    while not result.done():
        app.do("Allocate 5")
    interrupt(other)
    assert f"CAP_{missing}" in result.result().stderr


def test_a_seccomp_profile_that_asks_for_perfmon(node):
    """As CRI-O's and podman's did from 2024 to 2025. What no rule allows gets ENOSYS."""
    profile = json.loads(Path("/usr/share/containers/seccomp.json").read_text())
    for rule in profile["syscalls"]:
        rule["names"] = [name for name in rule["names"] if name != "perf_event_open"]
    allowed = {"action": "SCMP_ACT_ALLOW", "includes": {"caps": ["CAP_PERFMON"]}}
    profile["syscalls"].append({"names": ["perf_event_open"], **allowed})
    path = node.lab.directory / "seccomp.json"
    path.write_text(json.dumps(profile))
    options = ["--rm", "--network=none", f"--security-opt=seccomp={path}"]
    arguments = ["-d", 0.1, "-e", "cpu", "-o", "-"]
    run(*dotprof_command(node, options, arguments))
    rest = [each for each in CAPABILITIES if each != "PERFMON"]
    result = attempt(*dotprof_command(node, options, arguments, rest))
    assert result.returncode == 1 and "add CAP_PERFMON" in result.stderr


def as_the_kubelet_would(node, namespace, pod, name):
    """Returns podman's options."""
    log = node.path(f"/var/log/pods/{namespace}_{pod}_{POD_UID}")
    log.mkdir(parents=True, exist_ok=True)
    message = f"/var/lib/kubelet/pods/{POD_UID}/containers/{name}/0a1b2c3d"
    node.path(message).parent.mkdir(parents=True, exist_ok=True)
    node.path(message).touch()
    return [f"--volume={message}:/dev/termination-log"]


@pytest.mark.parametrize(
    "node, naming, service",
    [
        ("own", "workload", "shop-7d"),
        pytest.param("v2", "container", "prod/till", marks=pytest.mark.slow),
    ],
    indirect=["node"],
)
def test_two_containers_from_outside(node, store, naming, service):
    """Each is pid 1, with another runtime at the same path. One starts after dotprof."""
    mounts = as_the_kubelet_would(node, "prod", "shop-7d", "till")
    old = shop(node, "pod", *CONFINED, *mounts, cgroup=f"/kubepods/burstable/pod{POD_UID}")
    id = node.inspect("pod")[0]
    node.path("/var/log/containers").mkdir(exist_ok=True)
    node.path(f"/var/log/containers/shop-7d_prod_till-{id}.log").touch()
    arguments = ["serve", "--listen=0", "--label=region=west", "--label=namespace=none"]
    arguments += [f"--push=http://store:{store.server_port}", f"--push-names={naming}"]
    options = ["--pid=host", "--network=host", "--add-host=store:127.0.0.1", "--http-proxy=false"]
    server = start_dotprof(node, *options, arguments=arguments)
    orders = Orders(node, "orders", *CONFINED, *OWN_TMPDIR, *OWN_USERS)
    orders.get("/price/1500", "/trim/7", "/invoices/11")
    old.do("Burn 1")
    old.do("Collect 4 0")
    profile, metrics = server.profile("all"), server.metrics()
    stop_dotprof(node, server)

    def names(sample):
        keys = ("container_id", "container", "pod", "namespace", "pod_uid", "region", "process")
        return tuple(sample.labels.get(key) for key in keys)

    in_pod = (id, "till", "shop-7d", "prod", POD_UID, "west", "Shop")
    alone = (node.inspect("orders")[0], "orders", None, "none", None, "west", "Orders")
    assert profile.by("induced_gcs", lambda s: (names(s), s.nearest(("Shop.", "Orders.")))) == {
        (in_pod, TRIM_CACHE): 4,
        (alone, "Orders.Program.Trim(int)"): 7,
    }
    assert profile.total("loh_objects", lambda s: s.nearest("Orders.Program.Invoices")) == 11
    busy = profile.by("samples", lambda s: (names(s), s.nearest(("Shop.Program.M", "Orders."))))
    assert busy[in_pod, "Shop.Program.Main(string[])"] and busy[alone, "Orders.Program.Price(int)"]
    assert metrics("dotprof_induced_gcs_total", pod="shop-7d", container="till", region="west") == 4
    assert metrics("dotprof_induced_gcs_total", container="orders", namespace="none") == 7
    services = store.by("gc", "induced_gcs", lambda series, _: series["service_name"])
    assert services == {service: 4, "none/orders": 7}


def test_container_option_with_sessions(node):
    """By name and by id, with a process that enters later, and the pod known by its mounts."""
    mounts = as_the_kubelet_would(node, "prod", "shop-7d", "till")
    apps = [shop(node, name, *CONFINED, *OWN_TMPDIR) for name in ("first", "other")]
    apps.append(shop(node, "second", *CONFINED, *OWN_TMPDIR, *mounts))
    id = node.inspect("second")[0]
    output = node.lab.directory / "chosen.pb.gz"
    scope = ["--container=first", f"--container=containerd://{id[:12]}"]
    capture = node.lab.launch(*scope, prefix=node.inside).await_start()
    late = App(
        node.lab.start(*node.podman, "exec", "-i", "first", "/dotnet/dotnet", "/app/Shop.dll")
    )
    late.do("Burn 1")
    for count, app in zip([1, 2, 4, 8], [*apps, late]):
        app.do(f"Collect {count} 0")
        app.do("Allocate 3")
    profile = interrupt(capture).profile
    assert work_of(profile, "induced_gcs", "Shop.", "container") == {
        ("first", TRIM_CACHE): 1 + 8,
        ("second", TRIM_CACHE): 4,
    }
    assert set(profile.by("alloc_space", lambda s: s.labels["container"])) == {"first", "second"}
    keys = ("namespace", "pod", "pod_uid")
    pods = profile.by("induced_gcs", lambda s: tuple(map(s.labels.get, keys)))
    assert pods == {("prod", "shop-7d", POD_UID): 4, (None, None, None): 1 + 8}
    missing = attempt(*node.inside, SANITIZED, "--container=third", "-o", output)
    assert (missing.returncode, output.exists()) == (1, False)
    assert "no running container" in missing.stderr
