"""Perf maps and jitdumps."""

import os
import time
from pathlib import Path

import pytest

import matrix
from jit_logs import LOGS_ONLY, left_map_capture, shop_with_own_tmp
from shop import HEAVY, LIGHT
from toolchain import RUNTIMES


@pytest.mark.parametrize(
    "major, kind, pattern",
    matrix.cells(
        [(major, 2, "jit-*.dump") for major in RUNTIMES]
        + [(major, 3, "perf-*.map") for major in RUNTIMES if major <= 10],
        in_ci=[(major, 2, "jit-*.dump") for major in (6, 10, 11)]
        + [(major, 3, "perf-*.map") for major in (8, 10)],
    ),
)
def test_code_compiled_during_the_capture(lab, major, kind, pattern):
    app = lab.shop(major, PerfMapEnabled=kind, PerfMapStubGranularity=2)
    assert list(lab.directory.glob(pattern))
    profile = lab.record_job(app, "Burn 1", *LOGS_ONLY).profile
    assert profile.under(HEAVY) > profile.under(LIGHT) > 0.1


def test_perf_map_that_is_written_in_blocks(lab):
    """.NET 11 keeps the newest rows in a buffer. The remedy names their code."""
    app = lab.shop(11, PerfMapEnabled=3, TieredCompilation=0)
    app.do("RunAndKeep First")  # so that no row follows the next one, and pushes it out
    for name in (f"Newest{number}" for number in range(10)):  # its own row may fill a block
        capture = lab.record_job(app, f"RunAndKeep {name}", *LOGS_ONLY)
        whole_rows = next(lab.directory.glob("perf-*.map")).read_text().rpartition("\n")[0]
        if name not in whole_rows:
            break
    assert name not in whole_rows
    assert "DOTNET_PerfMapEnabled=1" in capture.notes("jit-log-behind", text="perf map")[0]

    app = lab.shop(11, PerfMapEnabled=1, TieredCompilation=0)
    capture = lab.record_job(app, "Burn 0.5", *LOGS_ONLY)
    assert capture.profile.under(HEAVY) > capture.profile.under(LIGHT) > 0.1
    assert not capture.notes("jit-log-behind")


def test_block_that_ends_with_a_line(lab):
    row = "1000 10 Elsewhere".ljust(4095) + "\n"
    capture = left_map_capture(lab, lambda path: path.write_text(row))
    assert capture.notes("jit-log-behind", text="perf map")


def test_double_mapped_code(lab):
    app = lab.shop(PerfMapEnabled=3, EnableWriteXorExecute=1)
    assert "memfd:doublemapper" in Path(f"/proc/{app.pid}/maps").read_text()
    assert lab.record_job(app, "Burn 1", *LOGS_ONLY).profile.of_main_thread().under(HEAVY) > 0.5


def test_jitdump_names_precompiled_code(lab):
    profile = lab.record_job(lab.shop(8, PerfMapEnabled=2), "Collect 1 0", *LOGS_ONLY).profile
    assert b"System.GC::Collect()[PreJIT]" in next(lab.directory.glob("jit-*.dump")).read_bytes()
    assert profile.by("induced_gcs", lambda s: s.nearest("System.GC.")) == {
        "System.GC.Collect()": 1
    }


def test_jitdump_that_the_runtime_abandons(lab):
    """.NET 10 closes it at the first block of stubs."""
    capture = lab.record_job(shop_with_own_tmp(lab, PerfMapEnabled=2), "Burn 0.5", *LOGS_ONLY)
    assert capture.profile.of_main_thread().under("[jit]") > 0.9
    assert capture.notes("jit-log-behind", text="DOTNET_PerfMapStubGranularity=2")


def test_map_that_the_process_does_not_hold_open(lab):
    capture = left_map_capture(lab, lambda path: None)
    assert "Planted" in capture.profile.names()
    assert capture.notes("jit-log-skipped", text=": 1 lines")


def make_link(path):
    path.symlink_to(path.rename(path.with_name("elsewhere")).name)


@pytest.mark.parametrize(
    "prepare, reason",
    [
        (lambda path: os.utime(path, (0, time.time() - 3600)), "older than the process"),
        (lambda path: os.chown(path, 1234, 1234), "belongs to neither"),
        (make_link, "not a regular file"),
    ],
    ids=["stale", "foreign", "link"],
)
def test_map_of_someone_else_is_refused(lab, prepare, reason):
    capture = left_map_capture(lab, prepare)
    assert "Planted" not in capture.profile.names()
    assert reason in capture.notes("file-refused", text="/tmp/perf-1.map")[0]


@pytest.mark.parametrize(
    "encoding, end, cause",
    [
        ("utf-16", "\n", "UTF-16"),
        ("utf-16-le", "\r\n", "UTF-16"),
        ("utf-16-be", "\n", "UTF-16"),
        ("utf-8", "\r", "CR alone"),
    ],
)
def test_perf_map_that_cannot_be_read_is_named(lab, encoding, end, cause):
    text = f"1000 10 First{end}2000 10 Second{end}".encode(encoding)
    capture = left_map_capture(lab, lambda path: path.write_bytes(text))
    assert cause in capture.notes("file-refused", text="/tmp/perf-")[0]
