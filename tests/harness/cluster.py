"""Kubernetes: its servers on this machine's loopback, and its one node in a guest."""

import json
import os
import secrets
import shutil
import subprocess

from machine import OUTSIDE, Machine, free_port, wait_for
from toolchain import BUILT, ENVIRONMENT, attempt, make_once, run, unavailable

PACKAGES = ["etcd", *(f"kubernetes-{part}=1.34" for part in ("server", "node", "client"))]
# Pods have no IPv4 address. The bridge's is also that of the name server and of every service.
BRIDGE = "fd00:1::1"
NETWORK = {
    "cniVersion": "1.0.0",
    "name": "pods",
    "type": "bridge",
    "bridge": "pods",
    "isDefaultGateway": True,
    "ipam": {"type": "host-local", "ranges": [[{"subnet": "fd00:1::/64"}]]},
}
CONTAINERD = """version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1.0"
cni.bin_dir = "/usr/lib/cni"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options.SystemdCgroup = true
"""


def programs():
    prefix = BUILT / "kubernetes"

    def install():
        if not shutil.which("micromamba"):
            unavailable("Kubernetes comes from conda-forge; install micromamba")
        shutil.rmtree(prefix, ignore_errors=True)
        run("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *PACKAGES)

    return make_once(prefix, install, *PACKAGES) / "bin"


def client_config(host, port, token):
    server = {"server": f"https://{host}:{port}", "insecure-skip-tls-verify": True}
    return json.dumps(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
    )


class Cluster:
    """`files` has the images. `store` is the port of what pods know as Pyroscope."""

    def __init__(self, lab, files, store):
        self.lab, self.bin = lab, programs()
        self.port, self.token = free_port(), secrets.token_hex(16)
        self.config = lab.directory / "kubeconfig"
        self.config.write_text(client_config("127.0.0.1", self.port, self.token))
        self.environment = {
            **ENVIRONMENT,
            "KUBECONFIG": str(self.config),
            "KUBECACHEDIR": str(lab.directory / "cache"),
            "PATH": f"{self.bin}:{os.environ['PATH']}",
        }
        self.start_servers()
        self.start_node(files, store)

    def start(self, name, *options):
        with open(self.lab.directory / f"{name}.log", "w") as log:
            self.lab.start(self.bin / name, *options, stdout=log, stderr=subprocess.STDOUT)

    def start_servers(self):
        directory = self.lab.directory
        (directory / "tokens").write_text(f"{self.token},test,test,system:masters\n")
        run(
            *"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test".split(),
            *["-addext", "extendedKeyUsage=clientAuth", "-keyout", "key", "-out", "pem"],
            cwd=directory,
        )
        clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self.start(
            *["etcd", f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}"],
            *[f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"],
            f"--initial-cluster=default={peers}",
        )
        self.start(
            *["kube-apiserver", f"--etcd-servers={clients}", "--cert-dir=certificates"],
            *["--bind-address=127.0.0.1", f"--secure-port={self.port}", "--token-auth-file=tokens"],
            *[f"--advertise-address={OUTSIDE}", "--service-cluster-ip-range=10.96.0.0/24"],
            *["--service-account-key-file=key", "--service-account-signing-key-file=key"],
            *["--service-account-issuer=test", "--authorization-mode=RBAC"],
            *["--kubelet-client-certificate=pem", "--kubelet-client-key=key"],
            "--kubelet-preferred-address-types=Hostname",
        )
        log = directory / "kube-apiserver.log"
        wait_for(lambda: not self.attempt("get", "--raw=/readyz").returncode, log.read_text)
        common = [f"--kubeconfig={self.config}", "--leader-elect=false", "--secure-port=0"]
        self.start("kube-scheduler", *common)
        self.start("kube-controller-manager", *common, "--node-monitor-grace-period=10m")

    def start_node(self, files, store):
        port = free_port()
        for source in (self.bin / "kubelet", self.lab.directory / "pem"):
            shutil.copy(source, files)
        self.node = node = Machine(self.lab, files, inward=[port], outward=[self.port, store])
        kubelet = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "port": port,
            "authentication": {"x509": {"clientCAFile": "/mnt/pem"}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"},
            "cgroupDriver": "systemd",
            "clusterDNS": [BRIDGE],
            "resolvConf": "",
            "runtimeRequestTimeout": "10m",
        }
        node.write("/etc/kubelet.json", json.dumps(kubelet))
        node.write("/etc/kubeconfig", client_config(OUTSIDE, self.port, self.token))
        node.write("/etc/cni/net.d/pods.conf", json.dumps(NETWORK))
        node.write("/etc/containerd/config.toml", CONTAINERD)
        node.do(
            f"""
            systemctl start containerd
            for image in /mnt/*.tar; do ctr -n k8s.io images import $image; done
            systemd-run socat TCP6-LISTEN:4040,fork,reuseaddr TCP4:{OUTSIDE}:{store}
            systemd-run dnsmasq -k --no-resolv --local=/svc/ --address=/svc/{BRIDGE}
            systemd-run -u kubelet /mnt/kubelet --config=/etc/kubelet.json \\
                --kubeconfig=/etc/kubeconfig --hostname-override=localhost
            """
        )
        wait_for(
            lambda: " Ready " in self.kubectl("get", "nodes"),
            lambda: node.do("journalctl -u kubelet -n 50").decode(),
        )

    def attempt(self, *arguments, **options):
        return attempt("kubectl", *arguments, env=self.environment, **options)

    def kubectl(self, *arguments, **options):
        return run("kubectl", *arguments, env=self.environment, **options)

    def await_pod(self, namespace, restarts=0):
        """The only one of its namespace, once all of its containers run."""

        def find():
            pods = json.loads(self.kubectl("-n", namespace, "get", "pods", "-o=json"))["items"]
            states = pods[0]["status"].get("containerStatuses") if len(pods) == 1 else None
            is_up = states and all(each["ready"] for each in states)
            return is_up and sum(each["restartCount"] for each in states) == restarts and pods[0]

        return wait_for(find, lambda: self.kubectl("-n", namespace, "describe", "pods"))
