"""Native names, lines and inlined frames from DWARF, MiniDebugInfo and separate debug files."""

import os
import re
import shutil

import pytest

import toolchain
from source_lines import put, symbol_server
from spin import Split, assert_lines_and_inlining
from toolchain import native, run


def capture(lab, program, *options):
    return lab.capture("-p", lab.start(program, "chain", 100).pid, "-d", 0.3, "-F", 499, *options)


@pytest.mark.parametrize("flags", [("-g",), ("-gdwarf-4", "-gz")], ids=str)
def test_dwarf_in_the_file(lab, flags):
    profile = capture(lab, native("spin" + "".join(flags), *flags)).profile
    assert_lines_and_inlining(profile)


@pytest.mark.parametrize(
    "place",
    [
        "program.debug",
        ".debug/program.debug",
        "symbols/program.debug",
        "symbols/.build-id/{short}/{rest}.debug",
        "symbols/{key}",
    ],
)
def test_separate_file(lab, place):
    split = Split(lab)
    (lab.directory / "symbols").mkdir()
    put(
        lab.directory / place.format(short=split.id[:2], rest=split.id[2:], key=split.key),
        split.debug,
    )
    assert_lines_and_inlining(capture(lab, split.program, "--symbol-path", "symbols").profile)


def test_build_id_in_the_processs_own_root(lab):
    split = Split(lab)
    put(lab.directory / f"debug/.build-id/{split.id[:2]}/{split.id[2:]}.debug", split.debug)
    script = f"mount --bind debug /usr/lib/debug && echo && exec {split.program} chain 100"
    process = lab.start("unshare", "--mount", "sh", "-c", script)
    process.stdout.readline()
    assert_lines_and_inlining(lab.capture("-p", process.pid, "-d", 0.3, "-F", 499).profile)


def test_file_that_only_the_second_process_has(lab):
    split = Split(lab)
    put(lab.directory / "whole/program.debug", split.debug)
    os.link(split.program, lab.directory / "whole/program")
    script = f"{split.program} chain 0.2; whole/program chain 0.6"
    profile = lab.capture("-F", 499, "--", "sh", "-c", script).profile
    second = profile.by("samples", lambda sample: sample.labels["pid"]).most_common(1)[0][0]
    named = profile.by("samples", lambda s: (s.labels["pid"], "burn" in s.stack))
    assert named[second, True] > 50 and named[second, True] > 4 * named[second, False]


def test_symbol_server(lab):
    split = Split(lab)
    put(lab.directory / "served" / split.key, split.debug)
    with symbol_server(lab.directory / "served") as (url, _):
        assert_lines_and_inlining(
            capture(lab, split.program, "--symbol-path", url, "--symbol-cache", "cache").profile
        )


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)], ids=["build id", "checksum"])
def test_file_of_another_build_is_refused(lab, flags):
    split = Split(lab, *flags)
    shutil.copy(native("other-g" + "".join(flags), "-g", "-DBURN=impostor", *flags), split.link)
    refused = capture(lab, split.program)
    assert refused.profile.under("[program]") == 1
    assert "another build" in refused.notes("file-refused", text=str(split.link))[0]
    split.link.write_bytes(split.debug)
    assert_lines_and_inlining(capture(lab, split.program).profile)


def test_mini_debug_info(lab):
    program, symbols = shutil.copy(native(), lab.directory / "program"), lab.directory / "symbols"
    run("objcopy", "--only-keep-debug", program, symbols)
    run("xz", symbols)
    run("objcopy", "--strip-all", "--add-section", f".gnu_debugdata={symbols}.xz", program)
    assert capture(lab, program).profile.under("shop::Cart::total(int)") > 0.95


def test_debians_debug_package(lab):
    """Compressed DWARF, found by build id."""
    profile = lab.capture("-p", lab.start(native(), "sort", 100).pid, "-d", 0.3).profile
    frame = next(frame for frame in profile.frames() if frame.name.startswith("msort_with_tmp"))
    assert frame.file.endswith("msort.c") and frame.line > 0


def test_runtimes_debug_file_on_the_symbol_path(lab):
    """Microsoft's is not on NuGet, so one is made here, with a symbol for each function."""
    library = toolchain.framework(10) / "libcoreclr.so"
    ranges = re.findall(
        r"pc=(\w+)\.\.(\w+)", run("readelf", "--debug-dump=frames,no-follow-links", library)
    )
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", library))[1]
    symbol = ".type f_{0}, @function\n.set f_{0}, 0x{0}\n.size f_{0}, 0x{1} - 0x{0}\n"
    (lab.directory / "all.s").write_text("".join(symbol.format(*each) for each in ranges))
    (lab.directory / "symbols").mkdir()
    run(
        "gcc",
        "-shared",
        "-nostdlib",
        f"-Wl,--build-id=0x{build_id}",
        "all.s",
        "-o",
        "symbols/libcoreclr.so.dbg",
        cwd=lab.directory,
    )
    names = lab.record_job(lab.shop(), "Collect 1 0", "--symbol-path", "symbols").profile.names()
    assert sum(name.startswith("f_") for name in names) > 3
    assert "[libcoreclr.so]" not in names
