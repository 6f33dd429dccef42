"""`dotprof heap`."""

import json
import re
import socket
from pathlib import Path

import pytest

import matrix
import toolchain
from doctor import examine, having
from lab import OWN_NAMESPACE, wait_until
from leaks import census, figures_by_clrmd, figures_of, growth, holders
from pprof import Profile
from reports import dotprof, folded, refusal, table
from resources import children
from shop import DEPLOYMENTS

EVERY = [(major, server) for major in toolchain.RUNTIMES for server in (0, 1)]
LEAKS = {
    "dictionary": ("byte[]", "static Shop.Leaks.Receipts", "Shop.Receipt.Lines"),
    "event": ("long[]", "static Shop.Leaks.PriceChanged", "Shop.Shelf.Prices"),
    "timer": ("int[]", "static System.Threading.TimerQueue.Instances", "Shop.Poller.Answers"),
}
RECEIPTS = (
    "static Shop.Leaks.Receipts > Dictionary._entries > Entry[].value > Shop.Receipt.Lines > byte[]"
)


def quiet_census(pid):
    """With ClrMD's, from a time in which nothing was allocated."""
    for _ in range(20):
        before, theirs, after = census(pid), figures_by_clrmd(pid), census(pid)
        if figures_of(before) == figures_of(after):
            return after, theirs
    pytest.fail("it kept allocating")


@pytest.mark.parametrize("major, server", matrix.cells(EVERY, [(6, 1), (8, 0), (9, 1), (11, 0)]))
def test_census_and_roots(lab, major, server):
    app = lab.shop(major, gcServer=server, EnableDiagnostics=0)
    for job in [*(f"Leak {way} 3000" for way in LEAKS), "LeakLarge 9 3", "FillRoots"]:
        app.do(job)
    process, theirs = quiet_census(app.pid)
    assert figures_of(process) == theirs and len(theirs) > 100
    assert not process["notes"] and "estimated" not in process
    assert sum(process["generations"].values()) == process["bytes"]
    assert process["generations"]["loh"] > 300_000

    def roots(name):
        return [path[0] if path else None for path in holders(process, f"Shop.Roots.Of{name}")]

    assert roots("GenericStatic") == ["static Shop.Roots.Generic<string>.Value"]
    assert roots("Struct") == ["static Shop.Roots.pair"]
    assert roots("ThreadStatic") == ["thread statics" if major >= 9 else "strong handle"]
    assert roots("StrongHandle") == ["strong handle"]
    assert roots("DependentHandle") == ["dependent handle"]
    assert roots("Stack") == ["stack of thread holder"]
    assert roots("Nobody") == [None]


@pytest.mark.parametrize("major, server", matrix.cells(EVERY, [(8, 1), (10, 0), (11, 1)]))
def test_each_leak_is_the_top_growth_under_load(lab, major, server):
    app = lab.shop(major, gcServer=server, GCgen0size="400000")
    app.do("MakeGarbage")
    for way, (type, root, field) in LEAKS.items():
        found = json.loads(growth(lab, app.pid, lambda: app.do(f"Leak {way} 20000"), "--json"))
        held = [
            (holder["growth_bytes"], each["type"], holder["path"])
            for each in found["processes"][0]["types"]
            for holder in each["holders"]
            if holder["path"]
        ]
        size, top, path = max(held)
        assert (top, path[0], path[-1]) == (type, root, field)
        assert 0.7 * 20000 * 984 < size <= 20000 * 984


def test_text_and_profile(lab):
    app = lab.shop()
    app.do("Leak dictionary 2000")
    old, new = lab.directory / "old.pb.gz", lab.directory / "new.pb.gz"
    text = toolchain.run(toolchain.SANITIZED, "heap", "-p", app.pid, "-o", old)
    assert "A census includes garbage" in text and "dead" not in text
    assert f"1.9 MiB {RECEIPTS}" in table(text, "Largest types")
    assert dotprof("report", old) == text

    text = growth(lab, app.pid, lambda: app.do("Leak dictionary 4000"), "-o", new)
    assert table(text, "Growth in")[1:3] == ["+3.8 MiB to 5.6 MiB byte[]", f"+3.8 MiB {RECEIPTS}"]
    profile = Profile(new.read_bytes())
    assert [name for name, _ in profile.types] == ["heap_objects", "heap_space", "heap_growth"]

    def is_receipt(sample):
        return sample.labels["type"] == "Shop.Receipt"

    assert profile.total("heap_objects", is_receipt) == 6000
    assert profile.total("heap_growth", is_receipt) == 4000 * 24
    assert {s.stack[-1] for s in profile.samples if is_receipt(s)} == {"static Shop.Leaks.Receipts"}
    assert any("Shop.Receipt.Lines" in stack for stack in folded(new))
    assert "Shop.Leaks.Receipts" in dotprof("diff", old, new)
    # A level is never summed over time.
    for files in ([old, new], [new, old]):
        assert folded("--type", "heap_space", *files) == folded("--type", "heap_space", new)


def test_it_leaves_the_process_alone_and_shows_no_contents(lab):
    app = lab.shop()
    app.do("Leak dictionary 20000")
    secret = "hunter2-" * 4
    app.do(f"KeepText {secret}")
    trace, out = lab.directory / "trace", lab.directory / "heap.pb.gz"
    gcs = app.do("Collections")
    command = [toolchain.RELEASE, "heap", "-p", app.pid, "--json", "-o", out]
    text = toolchain.run("strace", "-f", "-o", trace, *command)
    calls = trace.read_text()
    assert "/mem" in calls or '"mem"' in calls
    assert not re.search(r"\b(ptrace|process_vm_writev|connect|bpf|perf_event_open)\(", calls)
    assert not re.search(rf'mem", O_(RDWR|WRONLY)|kill\({app.pid}, (\d+, )?SIG', calls)
    assert app.do("Collections") == gcs
    assert "hunter2" not in text + " ".join(Profile(out.read_bytes()).strings)


def test_beyond_max_memory_there_is_a_census_without_holders(lab):
    app = lab.shop()
    app.do("KeepLinks 5000000")
    command = [toolchain.RELEASE, "heap", "-p", app.pid, "--json", "--max-memory", "32M"]
    found = json.loads(toolchain.run("prlimit", f"--data={48 << 20}", *command))
    [links] = [each for each in found["processes"][0]["types"] if each["type"] == "Shop.Link"]
    assert links["objects"] == 5_000_000 and not links["holders"]
    [note] = found["notes"]
    assert note.endswith("raise --max-memory [holders-missing]")


def test_heap_that_keeps_being_compacted_is_marked_or_right(lab):
    app = lab.shop()
    app.do("KeepLinks 1000000")
    app.do("KeepCompacting")
    process = census(app.pid)
    [links] = [each for each in process["types"] if each["type"] == "Shop.Link"]
    is_noted = any(note.endswith("[heap-approximate]") for note in process["notes"])
    assert links["objects"] == 1_000_000 or (is_noted and process["estimated"])
    assert {path[0] for path in holders(process, "Shop.Link") if path} <= {
        "static Shop.Leaks.Lists"
    }


def test_single_file_in_a_container(lab):
    program = toolchain.published("single", *DEPLOYMENTS["single"]) / "Shop"
    app = lab.app(*OWN_NAMESPACE, program)
    app.do("Leak dictionary 100")
    app.do("FillRoots")
    [pid] = children(app.pid)
    process = census(pid)
    assert holders(process, "Shop.Receipt")[0][0] == "static Shop.Leaks.Receipts"
    assert holders(process, "Shop.Roots.OfStack") == [["stack of thread holder"]]


def test_refusals(lab):
    busy = lab.start("sleep", 100)
    old = lab.app(toolchain.host(5), toolchain.built("Legacy"))
    assert "use `dotprof -e native`" in refusal("heap", "-p", busy.pid)
    assert "32M or more" in refusal("heap", "--max-memory", "1M", "-p", busy.pid, status=2)
    assert "[heap-missing]" in refusal("heap", "-p", old.pid)
    new = lab.shop(6)
    found = {each["pid"]: each for each in examine(old, new)[0]["processes"]}
    assert having(found[new.pid]["memory"], "ok") == {"parts", "heap"}
    assert having(found[old.pid]["memory"], "no") == {"parts", "heap"}
    assert "live" in having(found[new.pid]["events"], "limited")


@pytest.mark.slow
def test_garnet(lab):
    server = next(
        toolchain.package("garnet-server", "2.2.13").glob("tools/net10.0/*/GarnetServer.dll")
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--bind", "127.0.0.1", "--port", port, "-m", "64m", "-i", "16m", "-p", "4m"]
    garnet = lab.start("dotnet", server, *options)
    wait_until(lambda: f":{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text())
    with socket.create_connection(("127.0.0.1", port)) as client:
        for i in range(5000):
            words = [b"ZADD", b"scores%d" % (i % 10), b"%d" % i, b"player%d" % i]
            client.sendall(b"*4\r\n" + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words))
            assert client.recv(99) == b":1\r\n"
        with lab.stopped(garnet):
            process, theirs = quiet_census(garnet.pid)
    assert figures_of(process) == theirs and len(theirs) > 500
    [nodes] = [
        each for each in process["types"] if re.match(r".*SortedSet<.*>.Node$", each["type"])
    ]
    assert nodes["objects"] >= 5000
    assert any("SortedSetObject" in step for step in nodes["holders"][0]["path"])
