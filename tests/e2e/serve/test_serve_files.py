"""The output directory and the flight recorder."""

import gzip
import os
import signal
import time
from pathlib import Path

import pytest

from lab import wait_until
from pprof import Profile, number, read_message
from serving import serve
from toolchain import SANITIZED, attempt, native


def written(server, count):
    return Path(server.await_line("dotprof: wrote ", count).removeprefix("dotprof: wrote "))


def span_of(path):
    message = read_message(gzip.decompress(path.read_bytes()))
    return number(message, 9), number(message, 9) + number(message, 10)


def test_no_gap_between_files_and_a_flush_at_the_end(lab):
    app = lab.shop()
    # An estimate can be one GC off, and it would fill a gap.
    options = ["--output-dir", "out", "--interval", 1, "--max-overhead", "none"]
    server = serve(lab, "--pid", app.pid, *options)
    assert server.url is None
    collections = 0
    while len(server.lines("wrote")) < 3:
        app.do("Collect 5 0")
        collections += 5
        time.sleep(0.002)
    app.do("Collect 1 0")
    server.stop()
    files = sorted((lab.directory / "out").iterdir())
    counts = [Profile(file.read_bytes()).total("induced_gcs") for file in files]
    assert sum(counts) == collections + 1 and all(counts[:3])
    spans = [span_of(file) for file in files]
    for (_, end), (start, _) in zip(spans, spans[1:]):
        assert abs(start - end) < 1_000_000
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}


def test_retention_deletes_only_its_own_files(lab):
    def plant(name, size, hours):
        (lab.directory / name).write_bytes(bytes(size))
        os.utime(lab.directory / name, (time.time() - 3600 * hours,) * 2)
        return name

    own = "dotprof-20200101T00000{}.000Z{}.pb.gz".format
    strangers = [plant(name, 90_000, 99) for name in ("dotprof.pb.gz", own(0, "-keep"), "notes")]
    (lab.directory / own(1, "")).symlink_to("notes")
    os.utime(lab.directory / own(1, ""), (0, 0), follow_symlinks=False)
    (lab.directory / own(2, "")).mkdir()
    strangers += [own(1, ""), own(2, "")]
    plant(own(3, "-cpu"), 10, 49)
    large = [plant(own(4, ""), 40_000, 47), plant(own(5, ""), 40_000, 46)]
    idle = lab.start("sleep", 100)

    def run_once(*options):
        server = serve(lab, "--pid", idle.pid, "--output-dir", ".", *options)
        second = attempt(SANITIZED, "serve", "--pid", idle.pid, "--output-dir", lab.directory)
        assert second.returncode == 1 and "another dotprof" in second.stderr
        server.stop()
        deletions.extend(server.lines("deleted"))
        return written(server, 1).name

    deletions = []
    first = run_once("--retain-age", "2d")
    assert set(os.listdir(lab.directory)) == {*strangers, *large, first}
    second = run_once("--retain-size", "64K")
    assert set(os.listdir(lab.directory)) == {*strangers, large[1], first, second}
    assert deletions == [
        f"dotprof: deleted ./{own(3, '-cpu')}, to keep to --retain-age",
        f"dotprof: deleted ./{large[0]}, to keep to --retain-size",
    ]


@pytest.mark.parametrize(
    "options, env",
    [
        (["--retain-age", 1], {}),
        pytest.param([], {"DOTPROF_RETAIN_AGE": 1}, marks=pytest.mark.slow),
    ],
)
def test_an_age_without_a_unit_spares_earlier_files(lab, options, env):
    earlier = [lab.directory / f"dotprof-2020010{day}T000000.000Z.pb.gz" for day in (1, 2, 3)]
    for path, days in zip(earlier, (30, 6, 0)):
        path.touch()
        os.utime(path, (time.time() - 86400 * days,) * 2)
    scope = ["-p", lab.start("sleep", 100).pid, "--output-dir", "."]
    server = serve(lab, *scope, "--interval", 1, *options, env=env)
    assert server.lines("--retain-age 1 has no unit, so it is taken for seconds")
    assert written(server, 1).name in server.await_line("dotprof: deleted ")
    server.stop()
    assert (
        all(path.exists() for path in earlier) and not (lab.directory / written(server, 1)).exists()
    )

    server = serve(lab, *scope, "--retain-age", "5D")
    server.stop()
    assert [path.exists() for path in earlier] == [False, False, True]
    assert not server.lines("no unit")
    assert server.lines(f"deleted 2 files in ., from {earlier[0].name} to {earlier[1].name}")


@pytest.mark.slow
def test_a_full_disk_loses_nothing(lab):
    app = lab.shop()
    script = (
        'mkdir out && mount -t tmpfs -o size=64k none out; cat /dev/zero >out/full 2>&-; exec "$@"'
    )
    prefix = ["unshare", "--mount", "sh", "-c", script, "sh"]
    server = serve(lab, "-p", app.pid, "--output-dir", "out", "--interval", 1, prefix=prefix)
    app.do("Collect 3 0")
    server.await_line("No space left on device")
    out = Path(f"/proc/{server.process.pid}/cwd/out")
    (out / "full").unlink()
    wait_until(
        lambda: sum(Profile(f.read_bytes()).total("induced_gcs") for f in out.glob("dotprof-*"))
        == 3
    )
    server.await_line("works again")
    server.stop()


def test_dumps_on_a_condition_are_limited_and_on_a_signal_are_not(lab):
    app = lab.shop()
    server = serve(
        lab, "-p", app.pid, "--listen", 0, "--dump-on", "induced-gc", "--dump-dir", "out"
    )
    app.do("Burn 0.5")
    server.metrics()
    app.do("Collect 1 0")
    server.metrics()
    first = lab.directory / written(server, 1)
    assert first.name.endswith("Z-induced-gc.pb.gz")
    profile = Profile(first.read_bytes())
    assert profile.total("induced_gcs") == 1 and "Shop.Jobs.Burn(double)" in profile.names()
    assert f"Shop (pid {app.pid}) induced a GC" in profile.comments[-1]

    app.do("Collect 2 0")
    assert server.metrics()("dotprof_dumps_suppressed_total") >= 1
    server.process.send_signal(signal.SIGUSR1)
    second = lab.directory / written(server, 2)
    server.stop()
    assert second.name.endswith("Z-signal.pb.gz")
    assert Profile(second.read_bytes()).total("induced_gcs") == 3
    assert set(first.parent.iterdir()) == {first, second}


@pytest.mark.slow
def test_dumps_on_a_pause_and_on_cpu_use(lab):
    app, busy = lab.shop(), lab.start(native(), "chain", 100)
    low = serve(lab, "-p", app.pid, "--dump-on", "gc-pause>0.001ms", "--dump-dir", "pause")
    cpu = serve(lab, "-p", busy.pid, "--dump-on", "cpu>5%", "--dump-dir", "cpu")
    limits = ["--dump-on", "gc-pause>1000s,cpu>150%", "--dump-dir", "high"]
    high = serve(lab, "-p", f"{app.pid},{busy.pid}", *limits)
    app.do("Collect 1 0")
    assert written(cpu, 1).name.endswith("Z-cpu.pb.gz") and cpu.lines(f"(pid {busy.pid}) used")
    assert written(low, 1).name.endswith("Z-gc-pause.pb.gz") and low.lines("paused for")
    for server in (low, cpu, high):
        server.stop()
    assert not os.listdir(lab.directory / "high")
