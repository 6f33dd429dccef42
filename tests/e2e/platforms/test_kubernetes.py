"""The manifests and the guide's commands, unchanged, under a kubelet and under a Docker engine."""

import json
import re
import shutil
import tempfile
from pathlib import Path

import pytest
import yaml

import toolchain
from cluster import Cluster
from images import save_images
from lab import Lab, read_line
from machine import wait_for
from pprof import Profile
from pyroscope import Pyroscope
from reports import as_json
from serving import fetch, in_background
from toolchain import RELEASE, ROOT, run

pytestmark = [pytest.mark.slow, pytest.mark.alone]

DEPLOY = ROOT / "docs/deploy"
PRICE, TRIM = "Orders.Program.Price(int)", "Orders.Program.Trim(int)"
NAMES = ("namespace", "pod", "pod_uid", "container", "container_id", "service_name")


@pytest.fixture(scope="module")
def store():
    with Pyroscope() as server:
        yield server


@pytest.fixture(scope="module")
def cluster(store):
    lab = Lab(Path(tempfile.mkdtemp(prefix="dotprof-")))
    files = save_images(toolchain.fresh_directory(lab.directory / "files"))
    shutil.copy(DEPLOY / "compose.yaml", files)
    shutil.copy(RELEASE, files)
    try:
        made = Cluster(lab, files, store.server_port)
        yield made
        made.node.close()
    finally:
        lab.close()
        shutil.rmtree(lab.directory)


@pytest.fixture
def namespace(cluster, request):
    name = request.node.name.replace("_", "-")[:40].strip("-")
    cluster.kubectl("create", "namespace", name)
    yield name
    for each in (name, "dotprof"):
        cluster.kubectl("-n", each, "delete", "deployments,daemonsets,pods", "--all", "--now")


class Service:
    """The one Orders of the machine."""

    def __init__(self, machine, read_log):
        self.machine = machine
        self.url = wait_for(read_log).strip()
        self.pid = int(machine.do("pidof dotnet"))

    def get(self, *paths):
        for path in paths:
            self.machine.get(self.pid, self.url + path)

    def work(self, profile, collections):
        """Once the probes are in place. Returns the profile of just this work."""
        wait_for(lambda: self.get("/trim/1") or profile().total("induced_gcs"))
        profile()
        self.get("/price/3000", f"/trim/{collections}")
        return profile()


def service_in(cluster, namespace):
    logs = ["-n", namespace, "logs", "deployment/shop", "-c", "shop"]
    return Service(cluster.node, lambda: cluster.kubectl(*logs))


def start_plain_shop(cluster, namespace):
    """The sidecar's Deployment without dotprof, and as strict as a production pod."""
    shop = yaml.safe_load((DEPLOY / "sidecar.yaml").read_text())
    pod = shop["spec"]["template"]["spec"]
    del pod["shareProcessNamespace"], pod["containers"][1]
    pod["securityContext"] = {"runAsNonRoot": True, "runAsUser": 1654}
    path = cluster.lab.directory / "shop.json"
    path.write_text(json.dumps(shop))
    cluster.kubectl("-n", namespace, "apply", "-f", path)
    return cluster.await_pod(namespace), service_in(cluster, namespace)


def names_of(pod):
    [shop] = [each for each in pod["status"]["containerStatuses"] if each["name"] == "shop"]
    facts = pod["metadata"]
    id = shop["containerID"].removeprefix("containerd://")
    return facts["namespace"], facts["name"], facts["uid"], "shop", id, "shop"


def check(profile, names, collections):
    def origin(sample):
        return tuple(map(sample.labels.get, NAMES)), sample.nearest("Orders.")

    assert profile.by("induced_gcs", origin) == {(names, TRIM): collections}, profile.comments
    assert profile.by("samples", origin)[names, PRICE] > 10, profile.comments
    priced = [sample for sample in profile.samples if PRICE in sample.stack]
    assert all(f.is_named for sample in priced for f in sample.frames if f.is_managed)
    assert {sample.labels["endpoint"] for sample in priced} >= {"GET /price/{milliseconds}"}
    assert not any("CAP_" in comment for comment in profile.comments)


def forward(cluster, lab, namespace, pod, headers=None):
    """Returns a function that gets what has happened since its previous call."""
    name = pod["metadata"]["name"]
    wait_for(lambda: "recording" in cluster.kubectl("-n", namespace, "logs", name, "-c", "dotprof"))
    command = ["-n", namespace, "port-forward", "--address=127.0.0.1", name, ":7117"]
    line = read_line(lab.start(cluster.bin / "kubectl", *command, env=cluster.environment).stdout)

    def profile():
        status, body = fetch(f"http://{line.split()[2]}/debug/pprof/all?client=test", headers)
        assert status == 200, body
        return Profile(body)

    return profile


def test_sidecar(cluster, namespace, lab):
    cluster.kubectl("-n", namespace, "apply", "-f", DEPLOY / "sidecar.yaml")
    pod = cluster.await_pod(namespace)
    profile = forward(cluster, lab, namespace, pod)
    service = service_in(cluster, namespace)
    check(service.work(profile, 7), names_of(pod), 7)
    confinement = cluster.node.do("cat /proc/$(pidof -s dotprof)/attr/current")
    assert b"(enforce)" in confinement

    cluster.node.do(f"kill -KILL {service.pid}")
    again = cluster.await_pod(namespace, restarts=1)
    assert names_of(again) != names_of(pod)
    check(service_in(cluster, namespace).work(profile, 5), names_of(again), 5)


def test_daemon_set(cluster, namespace, lab, store):
    pod, service = start_plain_shop(cluster, namespace)
    commands = re.findall(r"^#   (kubectl .*)", (DEPLOY / "daemonset.yaml").read_text(), re.M)
    run("bash", "-ec", "\n".join(commands), env=cluster.environment, cwd=DEPLOY)
    daemon = cluster.await_pod("dotprof")  # so the kubelet's probe has reached it
    assert [":" in each["ip"] for each in daemon["status"]["podIPs"]] == [True]
    template = "-o=go-template={{.data.token | base64decode}}"
    token = cluster.kubectl("-n", "dotprof", "get", "secret", "dotprof", template)
    profile = forward(cluster, lab, "dotprof", daemon, {"Authorization": f"Bearer {token}"})
    check(service.work(profile, 7), names_of(pod), 7)

    cluster.node.do(f"kill -KILL {service.pid}")
    again = cluster.await_pod(namespace, restarts=1)
    check(service_in(cluster, namespace).work(profile, 5), names_of(again), 5)

    cluster.kubectl("-n", namespace, "set", "env", "deployment/shop", "RELEASE=2")
    cluster.kubectl("-n", namespace, "rollout", "status", "deployment/shop")
    renewed = cluster.await_pod(namespace)
    check(service_in(cluster, namespace).work(profile, 3), names_of(renewed), 3)

    def pushed():
        return store.by("gc", "induced_gcs", lambda s, x: (s["service_name"], x.labels["pod"]))

    wait_for(lambda: len(pushed()) == 2)
    assert set(pushed()) == {("shop", each["metadata"]["name"]) for each in (pod, renewed)}


def test_the_guides_three_commands(cluster, namespace, lab):
    pod, service = start_plain_shop(cluster, namespace)
    guide = (ROOT / "docs/guides/deploy.md").read_text()
    script = re.search(r"## From a slow pod.*?```sh\n(.*?)```", guide, re.S)[1]
    assert len(script.replace("\\\n", "").splitlines()) == 3
    (lab.directory / "docs").symlink_to(ROOT / "docs")
    (lab.directory / "dotprof").symlink_to(RELEASE)
    path = f"{lab.directory}:{cluster.environment['PATH']}"
    cluster.kubectl("config", "set-context", "--current", f"--namespace={namespace}")
    options = {"env": {**cluster.environment, "PATH": path}, "cwd": lab.directory}
    running = in_background(lambda: toolchain.attempt("bash", "-ec", script, **options))
    while not running.done():
        service.get("/price/2000", "/trim/1")
    result = running.result()
    assert result.returncode == 0, result.stderr
    assert re.search(r"Findings\n(.*\n)*?.*Program\.Price\s+\(Program\.cs:\d+\)", result.stderr)
    profile = Profile((lab.directory / "shop.pb.gz").read_bytes())
    assert set(profile.by("induced_gcs", lambda s: s.nearest("Orders."))) == {TRIM}
    assert set(profile.by("induced_gcs", lambda s: s.labels["pod_uid"])) == {names_of(pod)[2]}
    assert PRICE in {
        each.get("function") for each in as_json(lab.directory / "shop.pb.gz")["findings"]
    }
    assert profile.total("alloc_space") and "CAP_" not in result.stderr, result.stderr
    assert PRICE in (lab.directory / "flame.html").read_text()
    assert cluster.await_pod(namespace)["metadata"]["uid"] == names_of(pod)[2]


def test_docker(cluster):
    machine = cluster.node
    compose = "docker compose -p store -f /mnt/compose.yaml"
    machine.do(
        f"""
        systemctl stop kubelet
        systemctl start docker
        for image in shop dotprof; do docker load -i /mnt/$image.tar; done
        {compose} up -d
        """
    )

    def profile():
        return Profile(machine.get(1, "http://localhost:7117/debug/pprof/all?client=test"))

    def check_service(collections):
        wait_for(lambda: not machine.attempt("curl -f localhost:7117/metrics")[0])
        id = machine.do("docker inspect -f '{{.Id}}' store-shop-1").decode().strip()
        since = "$(docker inspect -f '{{.State.StartedAt}}' store-shop-1)"
        service = Service(machine, lambda: machine.do(f"docker logs --since {since} {id}").decode())
        check(service.work(profile, collections), (None, None, None, None, id, "shop"), collections)

    check_service(7)
    machine.do(f"{compose} restart shop")
    check_service(5)

    machine.do(f"{compose} down; docker run -d --name till -e KEY=hush-hush localhost/shop:1.0")
    service = Service(machine, lambda: machine.do("docker logs till").decode())
    machine.do(
        f"""
        mkdir /tmp/image
        docker export $(docker create localhost/dotprof:0.1.0) | tar -xC /tmp/image
        systemd-run -u load nsenter -n -t {service.pid} \\
            sh -c 'while curl {service.url}/trim/1; do :; done'
        LD_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu:/tmp/image/lib/x86_64-linux-gnu \\
            strace -f -s 100000 -e trace=read,pread64 -o /tmp/reads \\
            /mnt/dotprof --container till -e gc --passive -d 5 -o /tmp/till.pb.gz
        systemctl stop load
        grep -q hush-hush /var/lib/docker/containers/*/config.v2.json
        grep -q overlay2 /tmp/reads
        """
    )
    assert machine.attempt("grep -c -e hush- -e -hush /tmp/reads") == (1, b"0\n")
    named = Profile(machine.do("cat /tmp/till.pb.gz"))
    assert set(named.by("induced_gcs", lambda s: s.labels.get("container"))) == {"till"}
