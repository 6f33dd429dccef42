"""Full maps and buffers: every sample is either counted or reported as lost."""

import subprocess
from collections import Counter

import pytest

import resources
from lab import wait_until
from toolchain import IMPOSTOR, native, plugin


def count_in(capture, text):
    return int(capture.notes("loss", text=text)[0].split()[0])


EXCEPTIONS = ["-e", "cpu,exceptions", "--max-overhead", "none"]
# BPF counts all CPU samples if the buffer could not hold those of a second.
COUNTING = ["--buffer-size", "128K"]


@pytest.mark.parametrize("entries", [1, 3])
def test_full_stack_map_loses_nothing(lab, entries):
    capture = lab.record_job(lab.shop(), "Throw 200 100", *EXCEPTIONS, "--max-stacks", entries)
    assert capture.profile.total("exceptions") == 300
    assert count_in(capture, "raise --max-stacks") > 0


def record_unread(lab, job, *options):
    """With a small buffer that nobody reads."""
    app = lab.shop()
    with lab.recording("-p", app.pid, "--buffer-size", "64K", *options) as capture:
        with lab.stopped(capture.process):
            app.do(job)
    return capture


def test_full_buffer_is_counted(lab):
    capture = record_unread(lab, "Throw 1000 0", "-e", "exceptions", "--max-stacks", 1)
    lost = count_in(capture, "raise --buffer-size")
    assert 0 < lost < 1000
    assert capture.profile.total("exceptions") == 1000 - lost


def test_one_process_cannot_fill_the_buffer(lab):
    loud, quiet = lab.shop(), lab.shop()
    options = ["-e", "gc,contention", "--buffer-size", "64K", "--max-overhead", "none"]
    with lab.recording("-p", f"{loud.pid},{quiet.pid}", *options) as capture:
        quiet.do("Deadlock")
        with lab.stopped(capture.process):
            loud.do("Collect 0 1000")
            quiet.do("Collect 5 0")
    assert capture.notes("loss", text="raise --buffer-size") and not capture.notes(
        "loss", text="waits"
    )
    assert capture.profile.total("induced_gcs", lambda s: s.labels["pid"] == quiet.pid) == 5
    assert capture.profile.total("delay") > 0


def test_one_process_cannot_take_every_sleepers_place(lab):
    crowd, napper = (lab.app(*IMPOSTOR, "sleepers") for _ in range(2))
    options = ["-e", "offcpu", "--max-sleepers", 20, "--max-overhead", "none"]
    with lab.recording("-p", f"{crowd.pid},{napper.pid}", *options) as capture:
        crowd.do(40)
        napper.do(2)
    waiting = {s.labels["thread"] for s in capture.profile.samples if s.labels["pid"] == napper.pid}
    assert waiting >= {"sleeper 0", "sleeper 1"}
    assert count_in(capture, "raise --max-sleepers") >= 25


def test_repeats_are_counted_in_the_kernel(lab):
    capture = record_unread(lab, "Throw 1000 0", "-e", "exceptions", "--max-overhead", "none")
    assert capture.profile.total("exceptions") == 1000
    assert not capture.own_losses()


def test_wait_whose_end_is_lost_does_not_go_on(lab):
    app = lab.shop()
    options = ["-e", "contention,offcpu", "--buffer-size", "64K", "--max-overhead", "none"]
    with lab.recording("-p", app.pid, *options) as capture:
        with lab.stopped(capture.process):
            waited = int(app.do("WaitForLock Monitor 300 1"))
        app.do("Sleep 0 1000")
    assert capture.notes("loss", text="raise --buffer-size")
    for type in ("delay", "off_cpu"):
        assert (
            0 < capture.profile.total(type, lambda s: s.nearest("Shop.Waits.Enter")) < waited + 5e8
        )


def test_counts_survive_collections_under_way(lab):
    """The map has room for a few of the CPU stacks, so it is emptied often while the probe fires.

    The buffer has room for every sample, however late dotprof reads it.
    """
    options = [*EXCEPTIONS, "--max-stacks", 128, "--buffer-size", "64M", "-F", 999]
    capture = lab.record_job(lab.shop(), "Throw 20000 20000", *options)
    assert not capture.own_losses()
    assert capture.profile.total("exceptions") == 40000


def most_repeats(capture):
    """Of one stack, in all steps of time."""
    counts = Counter()
    for entry in resources.hash_map_entries(capture.process.pid)["repeats"]:
        repeats = entry["formatted"]
        counts[repeats["key"]["stack_id"]] += repeats["value"]["count"]
    return max(counts.values(), default=0)


def chunks_of(capture):
    entries = resources.hash_map_entries(capture.process.pid)["stacks"]
    return [entry["formatted"]["value"] for entry in entries]


def test_stacks_of_different_depths_share_their_callers(lab):
    """Each has 8 to 29 chunks, of which only the last two can be its own."""
    chunks = []

    def has_many_stacks():
        chunks[:] = chunks_of(capture)
        return sum(chunk["was_sent"] for chunk in chunks) > 100

    program = lab.start(native(), "stairs", 0.001)
    with lab.recording("-p", program.pid, "-e", "cpu", "-F", 499, *COUNTING) as capture:
        wait_until(has_many_stacks)
    assert len(chunks) < 4 * sum(chunk["was_sent"] for chunk in chunks)


def test_map_is_emptied_before_deep_stacks_fill_it(lab):
    """It holds 500 of these, and no two are the same."""
    app = lab.shop()
    app.do("MakeMethods 100")
    options = ["-e", "cpu", "-F", 199, "--max-stacks", 16384, *COUNTING]
    with lab.recording("-p", app.pid, *options) as capture:
        start = app.cpu_seconds()
        while app.cpu_seconds() < start + 4:
            app.do("Wander 230 0.5")
    assert capture.profile.total("samples") > 600
    assert not capture.notes("loss", text="--max-stacks")


def test_process_that_keeps_replacing_code_leaves_the_others_counted(lab):
    steady = lab.start(native(), "chain", 100)
    for name in "12":
        (lab.directory / name).symlink_to(plugin(name))
    plugins = ["./1", "./2"] * 30000
    restless = lab.start(native(), "plugins", 0.002, *plugins, stdout=subprocess.DEVNULL)
    options = ["-e", "cpu", "-F", 999, *COUNTING]
    with lab.recording("-p", f"{steady.pid},{restless.pid}", *options) as capture:
        wait_until(lambda: most_repeats(capture) > 200)
        assert restless.poll() is None
    assert capture.profile.names() >= {"burn_1", "burn_2"}


def test_process_whose_exit_is_not_reported_is_forgotten(lab):
    app, noisy = lab.shop(), lab.app(*IMPOSTOR, "flood_reports")

    def count_links():
        return sum("link_type" in text for text in resources.descriptors(capture.process.pid))

    with lab.recording("-p", f"{app.pid},{noisy.pid}", "-e", "gc") as capture:
        links = count_links()
        with lab.stopped(capture.process):
            noisy.do(10000)
            app.process.kill()
            app.process.wait()
        capture.await_passes()
        noisy.do(1)
        wait_until(lambda: resources.hash_maps(capture.process.pid)["scope_pids"] == 1)
        wait_until(lambda: count_links() < links)
    assert capture.notes("loss", text="reports of new processes")
