"""A runtime that dotprof misreads, as it may the next release, must not fail in silence."""

import re

import toolchain
from altered_runtimes import altered_shop, shop_with_descriptor
from doctor import examine
from shop import assert_shapes_are_named, record


def unseen(summary):
    return {
        kind
        for row in re.findall("None seen: (.*)", summary)
        for kind in row.rstrip(".").split(", ")
    }


def test_next_release_is_limited_but_goes_by_its_descriptor(lab):
    newer, tested = shop_with_descriptor(lab, b"11.0.0\0", b"12.0.0\0", 11), lab.shop(11)
    found, text = examine(newer, tested)
    assert [(each["version"], each["support"]["works"]) for each in found["processes"]] == [
        ("12.0.0", "limited"),
        (toolchain.RUNTIME_VERSIONS[11], "ok"),
    ]
    assert len(re.findall(r"limited +version +it is newer .* try a newer dotprof", text)) == 1
    app = shop_with_descriptor(lab, b"@(#)Version 11.", b"@(#)Version 12.", 11)
    assert_shapes_are_named(record(lab, app, "ShowShapes"))


def test_unnamed_frames_are_told(lab):
    app = shop_with_descriptor(lab, b'"FlagsAndTokenRange":18', b'"FlagsAndTokenRange":16')
    assert record(lab, app, "Burn 0.3").notes("many-unnamed")


def test_missing_lines_are_told(lab):
    app = shop_with_descriptor(lab, b'"DebugInfo":"c1"', b'"DebugInfo":"c7"', 11)
    capture = record(lab, app, "ShowShapes")
    assert_shapes_are_named(capture)
    assert not any(frame.line for frame in capture.profile.frames() if frame.is_managed)
    assert capture.notes("no-lines", text="JIT-compiled")


def test_stacks_that_end_in_one_file_are_told(lab):
    """It has neither unwind tables nor frame pointers, and its frames have no fixed size."""
    source, program = lab.directory / "lost.c", lab.directory / "lost"
    source.write_text(
        """#include <unistd.h>
        int main(void) {
            alarm(1);
            __asm__ volatile("xor %ebp, %ebp; mov $8, %eax; sub %rax, %rsp; push $1; 1: jmp 1b");
        }"""
    )
    toolchain.run("gcc", "-fno-asynchronous-unwind-tables", source, "-o", program)
    capture = lab.capture("-F", 499, "--", "sh", "-c", f"{program}; true")
    assert capture.profile.under("[truncated]") > 0.9
    assert capture.notes(
        "many-truncated", text=f"CPU samples have stacks that end early, in {program}"
    )


def test_none_seen_is_said_of_what_was_watched(lab):
    capture = lab.record_job(lab.shop(), "IsServerGc", "-e", "gc,loh,exceptions,contention")
    watched = {"GCs", "induced GCs", "GC pauses", "large objects", "exceptions", "lock waits"}
    assert unseen(capture.summary) == watched and not capture.notes("not-traced")

    closed = lab.shop(EnableDiagnostics=0)
    capture = lab.record_job(closed, "Throw 5 0", "-e", "gc,loh,exceptions,contention")
    assert unseen(capture.summary) == watched - {"exceptions", "lock waits"}
    assert capture.notes("not-traced", text="for exceptions, lock waits: `dotprof doctor`")
    stored = toolchain.run(toolchain.SANITIZED, "report", capture.path)
    assert unseen(stored) == unseen(capture.summary)


def test_nothing_is_unseen_where_no_probe_was_on(lab):
    app = altered_shop(lab, b":GCTriggered", b"BEGINGC")
    capture = lab.record_job(app, "Collect 3 0", "-e", "gc")
    assert not unseen(capture.summary) and capture.notes("not-traced", text="for GCs")

    capture = lab.capture("-e", "gc,loh", "--", "sleep", 0.1)
    assert not unseen(capture.summary) and capture.notes("not-traced", text="no .NET runtime")
