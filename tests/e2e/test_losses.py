"""Full maps and buffers: every sample is either counted or reported as lost."""

import signal

import pytest


def count_in(capture, text):
    return int(capture.notes(text)[0].split()[0])


@pytest.mark.parametrize("entries", [1, 8])
def test_full_stack_map_loses_nothing(lab, entries):
    capture = lab.record_job(lab.shop(), "Collect 200 100", "--max-stacks", entries)
    assert capture.profile.total("induced_gcs") == 300
    assert count_in(capture, "raise --max-stacks") > 0


def test_full_buffer_is_counted(lab):
    app = lab.shop()
    with lab.recording(
        "-p", app.pid, "-e", "gc", "--max-stacks", 1, "--buffer-size", "64K"
    ) as capture:
        capture.process.send_signal(signal.SIGSTOP)
        app.do("Collect 0 1000")
        capture.process.send_signal(signal.SIGCONT)
    lost = count_in(capture, "raise --buffer-size")
    assert 0 < lost < 1000
    assert capture.profile.total("induced_gcs") == 1000 - lost


def test_repeats_are_counted_in_the_kernel(lab):
    """The buffer is too small for them, and nobody reads it."""
    app = lab.shop()
    with lab.recording("-p", app.pid, "-e", "gc", "--buffer-size", "64K") as capture:
        capture.process.send_signal(signal.SIGSTOP)
        app.do("Collect 0 1000")
        capture.process.send_signal(signal.SIGCONT)
    assert capture.profile.total("induced_gcs") == 1000
    assert not capture.notes("lost")


def test_counts_survive_collections_under_way(lab):
    """So small a map is emptied again and again while the probe fires."""
    capture = lab.record_job(lab.shop(), "Collect 3000 3000", "--max-stacks", 16, "-F", 999)
    assert capture.profile.total("induced_gcs") == 6000
