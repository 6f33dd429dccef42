"""dotprof watch"""

import json
import os
import re
import signal
import subprocess
import time
from collections import Counter
from contextlib import nullcontext
from datetime import datetime

import pytest

import toolchain
from lab import OWN_NAMESPACE, TIMEOUT, read_line, wait_until
from shop import renamed_shop


def watch(lab, *options, **streams):
    process = lab.start(toolchain.SANITIZED, "watch", *options, stderr=subprocess.PIPE, **streams)
    assert read_line(process.stderr).startswith("dotprof: watching")
    return process


def stop(process, status=0):
    process.send_signal(signal.SIGINT)
    output, errors = process.communicate(timeout=TIMEOUT)
    assert process.returncode == status, errors
    return output.decode(), errors.decode()


def test_text(lab):
    app = lab.shop()
    process = watch(lab, "-p", app.pid)
    app.do("Collect 1 0")
    start = rf"\d\d:\d\d:\d\d\.\d{{3}}  Shop \({app.pid}\)  "
    assert re.fullmatch(
        rf"{start}GC  gen2  induced  pause [\d.]+ [mu]?s", read_line(process.stdout)
    )
    app.do("AllocateLarge 1")
    app.do("AllocateSmall 9000000")
    output, errors = stop(process)
    assert re.search(
        r"^    Shop.Memory.TrimCache\(int\)  Memory.cs:\d+\n    Shop.Jobs.Collect", output, re.M
    )
    assert re.search(rf"{start}large object  int\[\]  86.0 KiB\n    Shop.Large.Tables\(\)", output)
    assert re.search(rf"{start}pinned object  byte\[\]  4.0 KiB\n", output)
    assert re.search(r"GC  gen0  alloc_small  pause .*\n(\d|$)", output)
    assert "libcoreclr" not in output
    assert errors == ""


@pytest.mark.parametrize("server", [0, 1], ids=["workstation", "server"])
def test_json_of_a_process_that_starts_later(lab, server):
    program = renamed_shop(lab)
    name = program.stem
    process = watch(lab, "--comm", name, "--json", "--label", "team=shop", "--min-size", "150000")
    app = lab.app(toolchain.host(8), program, gcServer=server)
    app.do("Sleep 0 1000")
    started = time.time()
    app.do("Collect 2 1")
    app.do("AllocateLarge 2")
    ended = time.time()
    events = [json.loads(line) for line in stop(process)[0].splitlines()]

    def caller(event):
        return next(f["name"] for f in event["stack"] if f["name"].startswith("Shop."))

    assert Counter((e["event"], e.get("generation"), e.get("type"), caller(e)) for e in events) == {
        ("gc", 2, None, "Shop.Memory.TrimCache(int)"): 2,
        ("gc", 0, None, "Shop.Memory.Sweep(int)"): 1,
        ("large_object", None, "double[,]", "Shop.Large.Others()"): 2,
        (
            "large_object",
            None,
            "System.Collections.Generic.KeyValuePair<Shop.Order, long>[]",
            "Shop.Large.Others()",
        ): 2,
        ("large_object", None, "long[]", "Shop.Large.Pinned()"): 2,
    }
    for event in events:
        assert started < datetime.fromisoformat(event["time"]).timestamp() < ended
        assert (event["pid"], event["process"], event["labels"]) == (
            app.pid,
            name,
            {"team": "shop"},
        )
    janitors, last = events[2], events[-1]
    assert janitors.pop("pause_ns") > 0
    assert (
        janitors.items()
        >= {"thread": "janitor", "reason": "induced", "induced": True, "background": False}.items()
    )
    assert (last["heap"], last["bytes"]) == ("poh", 160_024)


def test_min_pause(lab):
    app = lab.shop()
    every, long = (
        watch(lab, "-p", app.pid, "--json", "--min-size", "1G", *more)
        for more in ([], ["--min-pause", "2ms"])
    )
    app.do("Collect 0 5")
    app.do("CollectLargeHeap 0.001 0")
    all_pauses, long_pauses = (
        [json.loads(line)["pause_ns"] for line in stop(process)[0].splitlines()]
        for process in (every, long)
    )
    assert 0 < len(long_pauses) < len(all_pauses)
    assert min(long_pauses) >= 2e6


def test_ends_when_its_reader_does(lab):
    process = watch(lab, "-p", lab.shop().pid)
    process.stdout.close()
    assert (process.wait(TIMEOUT), process.stderr.read()) == (0, b"")


def test_slow_reader_costs_lines_and_is_told(lab):
    app = lab.shop()
    process = watch(lab, "-p", app.pid, "--json", "--max-overhead", "none", "--buffer-size", "64M")
    app.do("Collect 0 8000")
    dropped = 0
    while not dropped:
        dropped = int(
            re.match(r"dotprof: (\d+) events were not shown", read_line(process.stderr))[1]
        )
    output, errors = stop(process)
    dropped += sum(map(int, re.findall(r"(\d+) events were not shown", errors)))
    assert len([json.loads(line) for line in output.splitlines()]) == 8000 - dropped


@pytest.mark.parametrize("is_stopped", [False, True], ids=["running", "stopped"])
def test_storm_is_thinned_and_told(lab, is_stopped):
    app, count = lab.shop(), 0
    with open(lab.directory / "events", "w+") as file:
        process = watch(lab, "-p", app.pid, "--json", "--max-overhead", "0.5", stdout=file)
        app.do("Collect 1 0")
        wait_until(lambda: os.path.getsize(file.name))
        with lab.stopped(process) if is_stopped else nullcontext():
            while count < 100_000:
                count += int(app.do("Storm loh 0.5"))
        process.send_signal(signal.SIGINT)
        errors = process.communicate()[1].decode()
        file.seek(0)
        shown = sum(json.loads(line)["event"] == "large_object" for line in file)
    hidden = sum(map(int, re.findall(r"and (\d+) large objects were not shown", errors)))
    assert hidden > shown > 0, errors
    assert hidden + shown == pytest.approx(count, rel=0.1), errors


def test_full_disk(lab):
    app = lab.shop()
    with open("/dev/full", "w") as full:
        process = watch(lab, "-p", app.pid, stdout=full)
    app.do("Collect 1 0")
    assert process.wait(TIMEOUT) == 1
    assert b"No space left" in process.stderr.read()


def test_whole_host_with_nothing_to_show(lab):
    result = toolchain.attempt(*OWN_NAMESPACE, toolchain.SANITIZED, "watch", "-d", "0.2")
    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.parametrize(
    "option", ["--min-pause=soon", "--min-size=big", "--max-overhead=0", "--max-overhead=nan"]
)
def test_bad_options(option):
    result = toolchain.attempt(toolchain.SANITIZED, "watch", option)
    assert result.returncode == 2
    assert "bad {} '{}': use".format(*option.split("=")) in result.stderr
