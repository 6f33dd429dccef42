"""The event `native`."""

import time

import pytest

import matrix
import toolchain
from lab import App
from leaks import MEGABYTE
from reports import table

KEEP, BORROW = "Shop.NativeBlocks.Keep(int)", "Shop.NativeBlocks.Borrow(int)"
EVERY = [
    (major, server, size)
    for major in toolchain.RUNTIMES
    for server, size in enumerate([500, 10**6])
]
WAYS = {"even_page", "odd_page", "in_its_place", "in_huge_pages", "in_the_kernel"}


def under(profile, name):
    return profile.total("resident_space", lambda sample: name in sample.stack)


@pytest.mark.parametrize(
    "major, server, size", matrix.cells(EVERY, [(6, 0, 500), (10, 1, 10**6), (11, 0, 500)])
)
def test_leak_beside_freed_and_managed_memory(lab, major, server, size):
    app = lab.shop(major, gcServer=server)
    with lab.recording("-p", app.pid, "-e", "native") as capture:
        app.do(f"LeakNative 60 150 {size}")
        app.do("LeakAmongGarbage 50 2")
    profile = capture.profile
    assert under(profile, KEEP) == pytest.approx(60 * MEGABYTE, rel=0.2)
    assert under(profile, BORROW) < 0.05 * 60 * MEGABYTE
    assert profile.total("resident_space") - under(profile, KEEP) < 15 * MEGABYTE
    assert "Shop.NativeBlocks." in table(capture.summary, "Native memory")[1]
    assert not profile.comments


def pages():
    return toolchain.compiled("pages", "gcc", "pages.c", "-fomit-frame-pointer", "-fno-builtin")


def test_any_process(lab):
    app = lab.app(pages())
    capture = lab.record_job(app, "take", "-e", "native")
    for name in WAYS:
        assert under(capture.profile, name) == pytest.approx(64 << 20, rel=0.2), name
    assert under(capture.profile, "given_back") == under(capture.profile, "only_read") == 0
    assert {row.split()[3] for row in table(capture.summary, "Native memory")[1:6]} == WAYS


def test_command_has_its_memory_from_before_it_ended(lab):
    capture = lab.launch("-e", "native", "--", pages(), binary=toolchain.RELEASE).await_start()
    App(capture.process).do("take")
    capture.await_passes()
    time.sleep(2)  # for several checks of its pages
    capture.await_passes()
    profile = capture.finish().profile
    assert under(profile, "in_its_place") == pytest.approx(64 << 20, rel=0.2)
