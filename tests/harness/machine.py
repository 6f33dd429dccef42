"""A Debian 13 server under QEMU, with systemd, AppArmor, containerd and Docker."""

import base64
import shlex
import shutil
import socket
import time

from debian import debian_13
from guest import kernel
from toolchain import BUILT, WORKLOADS, make_once, run

PACKAGES = """systemd-sysv dbus udev kmod apparmor containerd runc containernetworking-plugins
    docker.io docker-cli docker-compose iptables iproute2 socat dnsmasq-base curl strace""".split()
AGENT = WORKLOADS / "guests/agent.sh"
UNIT = "[Service]\nExecStart=/bin/bash /agent.sh\nOOMScoreAdjust=-1000\n"
PATIENCE = 600
# How the guest reaches the ports of this machine's loopback that it is given. It has no others.
OUTSIDE = "10.0.2.100"


def wait_for(condition, what=lambda: ""):
    """Returns what the condition gave. Emulation makes everything slow."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, what()
        time.sleep(1)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def disk():
    base, linux = debian_13("server", *PACKAGES), kernel("6.1")
    image, root = BUILT / "server.ext4", BUILT / "server-root"

    def lay_out():
        shutil.rmtree(root, ignore_errors=True)
        run("cp", "-al", base, root)
        [modules] = linux.glob("lib/modules/*")
        shutil.copytree(modules, root / "usr/lib/modules" / modules.name)
        run("chroot", root, "depmod", modules.name)
        shutil.copy(AGENT, root)
        (root / "etc/systemd/system/agent.service").write_text(UNIT)
        wanted = root / "etc/systemd/system/multi-user.target.wants"
        (wanted / "agent.service").symlink_to("../agent.service")
        for engine in ("docker.service", "containerd.service"):
            (wanted / engine).unlink()
        image.unlink(missing_ok=True)
        run("mkfs.ext4", "-q", "-d", root, image, "8G")
        shutil.rmtree(root)

    return make_once(image, lay_out, AGENT, *PACKAGES, str(next(linux.glob("boot/vmlinuz-*"))))


class Machine:
    """`files` appear in /mnt. Loopback gets its ports in `inward`; `outward` is the reverse."""

    def __init__(self, lab, files, inward=(), outward=()):
        shared = lab.directory / "files.ext4"
        run("mkfs.ext4", "-q", "-d", files, shared, "2G")
        network = ["user,restrict=on,model=virtio-net-pci"]
        network += [f"hostfwd=tcp:127.0.0.1:{port}-:{port}" for port in inward]
        network += [f"guestfwd=tcp:{OUTSIDE}:{n}-cmd:busybox nc 127.0.0.1 {n}" for n in outward]
        with socket.create_server(str(lab.directory / "agent"), family=socket.AF_UNIX) as server:
            lab.start(
                *"qemu-system-x86_64 -cpu max -accel tcg -smp 2 -m 4G -display none".split(),
                *["-no-reboot", "-nic", ",".join(network)],
                *["-kernel", next(kernel("6.1").glob("boot/vmlinuz-*"))],
                *["-append", "console=ttyS0 root=/dev/nvme0n1 rw quiet panic=-1 net.ifnames=0"],
                *["-drive", f"file={disk()},format=raw,if=none,id=root,snapshot=on"],
                *["-device", "nvme,serial=root,drive=root"],
                *["-drive", f"file={shared},format=raw,if=virtio,readonly=on"],
                *["-serial", "file:console", "-serial", "unix:agent"],
            )
            server.settimeout(PATIENCE)
            connection = server.accept()[0]
        with connection:
            connection.settimeout(PATIENCE)
            self.agent = connection.makefile("rwb")
        assert self.agent.readline().endswith(b"ready\n")
        self.do(
            """
            udevadm settle
            mount -o ro /dev/vda /mnt
            ip address add 10.0.2.15/24 dev eth0
            ip link set eth0 up
            ip route add default via 10.0.2.2
            """
        )

    def close(self):
        self.agent.close()

    def attempt(self, script):
        self.agent.write(base64.b64encode(script.encode()) + b"\n")
        self.agent.flush()
        status, _, output = self.agent.readline().partition(b" ")
        return int(status), base64.b64decode(output)

    def do(self, script):
        status, output = self.attempt(script)
        assert status == 0, output.decode(errors="replace")
        return output

    def write(self, path, text):
        self.do(f'mkdir -p "$(dirname {path})"; printf %s {shlex.quote(text)} >{path}')

    def get(self, process, url, *options):
        """From within the network of a process."""
        return self.do(f"nsenter -n -t {process} curl -gfsS {shlex.join([url, *options])}")
