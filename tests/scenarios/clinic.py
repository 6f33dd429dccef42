"""The service Clinic under a steady load, with a second process as its clients and its backend."""

from pathlib import Path

import toolchain
from lab import wait_until

# So many clients, their mean rest in milliseconds, and the path.
USUAL = [
    "2:40:/patients/7",
    "1:50:/wards/3",
    "1:50:/names/" + "a" * 20 + "!",
    "1:50:/doses/1,2,x,y,z,4,u,v",
    "1:50:/scans/1",
    "2:50:/results",
    "1:50:/risk",
    "1:50:/legacy",
    "2:50:/rooms",
    "1:50:/board",
    "1:50:/charges",
    "1:50:/refunds",
    "1:50:/archive",
]
# The traffic that brings a fault out. Without the fault, it does no harm.
MORE = {
    "hot-spot": ["1:20:/risk"],
    "regex": ["1:20:/names/" + "a" * 20 + "!"],
    "sync-over-async": ["30:200:/legacy"],
    "semaphore-queue": ["15:200:/rooms"],
    "slow-call": ["40:400:/results"],
    "lock-convoy": ["8:50:/charges"],
    "static-cache": ["4:20:/patients/7"],
    "handler-leak": ["6:10:/board"],
    "native-leak": ["3:20:/scans/1"],
    "large-objects": ["2:30:/scans/1"],
    "blocking": ["2:20:/archive"],
    "long-await": ["30:400:/results"],
    "gc-pressure": ["2:5:/archive"],
    "long-pause": ["2:5:/archive"],
    "exceptions": ["2:20:/doses/1,2,x,y,z,4,u,v"],
}


def command(*arguments):
    return [toolchain.web_host(10), toolchain.built("Clinic"), *arguments]


class Clinic:
    def __init__(self, lab, prefix=(), **settings):
        self.outside = lab.app(*command("outside"))
        self.server = lab.app(*prefix, *command(), GCgen0size="400000", **settings)
        self.pid = self.server.pid
        self.address = self.server.do("address")
        self.server.do(f"laboratory {self.outside.do('address')}")

    def visit(self, *loads):
        self.outside.do("leave")
        self.outside.do(f"visit {self.address} {' '.join(loads)}")

    def await_visits(self, count):
        start = int(self.outside.do("visits"))
        wait_until(lambda: int(self.outside.do("visits")) >= start + count)

    def resident(self):
        return 4096 * int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])

    def warm_up(self):
        """Until the JIT is done with what the requests need."""
        self.visit(*(f"1:3:{load.split(':')[2]}" for load in USUAL))
        self.await_visits(6000)
        return self

    def plant(self, fault, is_on=True):
        """Requests that the last fault has slowed outlive their clients, so it waits for them."""
        self.server.do("fault none")
        self.outside.do("leave")
        wait_until(lambda: self.server.do("requests") == "0")
        self.server.do("tidy")
        self.visit(*USUAL, *MORE.get(fault, []))
        self.await_visits(100)
        self.server.do(f"fault {fault if is_on else 'none'}")
