"""Native and kernel frames."""

import shutil

import pytest

import toolchain
from spin import CHAIN, follows
from toolchain import native, plugin


def capture_spin(lab, job, *arguments, program=None):
    return lab.capture(
        "-F", 999, "--", program or native(), job, 1, *arguments, binary=toolchain.RELEASE
    )


@pytest.mark.parametrize("flags", [(), ("-no-pie",), ("-static",)], ids=str)
def test_names_are_demangled_and_stacks_whole(lab, flags):
    profile = capture_spin(lab, "chain", program=native("spin" + "".join(flags), *flags)).profile
    assert profile.share(lambda s: follows(s.stack, CHAIN) and s.stack[-1] == "_start") > 0.95
    assert profile.by("samples", lambda s: tuple(s.stack[:4])).most_common(1)[0][0] == tuple(CHAIN)
    assert "_ZN4shop4Cart5totalEi" in {frame.system_name for frame in profile.frames()}


@pytest.mark.parametrize(
    "job, names",
    [
        ("sort", ["burn", "compare", "qsort_r", "main", "_start"]),
        ("signal", ["burn", "handle", "main", "_start"]),
        ("clock", ["clock_gettime", "read_clock", "main", "_start"]),
        ("kernel", ["vfs_read", "read", "read_zeros", "main", "_start"]),
    ],
)
def test_stacks_through_libc_and_the_kernel(lab, job, names):
    assert capture_spin(lab, job).profile.share(lambda s: follows(s.stack, names)) > 0.8


def test_too_deep_keeps_the_leaf_end(lab):
    expected = ["burn"] + ["descend"] * 511 + ["[truncated]"]
    profile = capture_spin(lab, "deep").profile
    assert (
        profile.share(lambda s: s.stack == expected) / profile.share(lambda s: s.stack[0] == "burn")
        > 0.98
    )


def test_stripped_code_keeps_its_address(lab):
    stripped = lab.directory / "stripped"
    toolchain.run("strip", native(), "-o", stripped)
    capture = capture_spin(lab, "chain", program=stripped)
    assert "are in [stripped]; put its debug file" in capture.summary
    leaves = capture.profile.by("samples", lambda s: s.frames[0])
    leaf = leaves.most_common(1)[0][0]
    assert leaf.name == "[stripped]"
    assert toolchain.run("addr2line", "-fe", native(), hex(leaf.address)).split()[0] == "burn"


def test_library_replaced_at_the_same_address(lab):
    capture = capture_spin(lab, "plugins", plugin("one"), plugin("two"), plugin("one"))
    assert len(set(capture.output.split())) == 1
    assert capture.profile.under("burn_one") == pytest.approx(2 / 3, abs=0.05)
    assert capture.profile.under("burn_two") == pytest.approx(1 / 3, abs=0.05)


def test_program_replaced_on_disk(lab):
    program = shutil.copy(native(), lab.directory / "program")
    process = lab.start(program, "chain", 100)
    program.unlink()
    shutil.copy(native("other", "-DBURN=impostor"), program)
    profile = lab.capture("-p", process.pid, "-d", 0.5).profile
    assert profile.under("burn") > 0.95
    assert "impostor" not in profile.names()
