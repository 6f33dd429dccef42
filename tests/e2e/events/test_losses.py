"""Full maps and buffers: every sample is either counted or reported as lost."""

import pytest

from toolchain import IMPOSTOR


def count_in(capture, text):
    return int(capture.notes("loss", text=text)[0].split()[0])


EXCEPTIONS = ["-e", "cpu,exceptions", "--max-overhead", "none"]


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
    assert not capture.notes("loss", text="lost")


def test_wait_whose_end_is_lost_does_not_go_on(lab):
    app = lab.shop()
    with lab.recording("-p", app.pid, "-e", "offcpu", "--buffer-size", "64K") as capture:
        with lab.stopped(capture.process):
            naps = int(app.do("Sleep 500 0").split()[0])
        app.do("Sleep 0 1000")
    assert capture.notes("loss", text="raise --buffer-size")
    assert 0 < capture.profile.total("off_cpu", lambda s: s.nearest("Shop.Waits.Nap")) < naps


def test_counts_survive_collections_under_way(lab):
    """The map has room for a few of the CPU stacks, so it is emptied often while the probe fires.

    The buffer has room for every sample, however late dotprof reads it.
    """
    options = [*EXCEPTIONS, "--max-stacks", 128, "--buffer-size", "64M", "-F", 999]
    capture = lab.record_job(lab.shop(), "Throw 20000 20000", *options)
    assert not capture.notes("loss", text="lost")
    assert capture.profile.total("exceptions") == 40000
