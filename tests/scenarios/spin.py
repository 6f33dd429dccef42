"""What the native workload spin.c must give, and builds of it with a separate debug file."""

import re
import shutil

from source_lines import marked
from toolchain import native, run

CART = "shop::Cart::total(int)"
CHAIN = ["burn", "shop::Cart::total(int)", "shop::checkout", "main"]


def follows(stack, names):
    """Whether the names are in the stack, in this order."""
    rest = iter(stack)
    return all(name in rest for name in names)


def assert_lines_and_inlining(profile):
    frames = profile.by("samples", lambda sample: tuple(sample.frames[:3])).most_common(1)[0][0]
    assert [(frame.name, frame.file, frame.line) for frame in frames[1:]] == [
        ("burn", *marked("inlined", "spin.c")),
        ("shop::Cart::total(int)", *marked("called", "spin.c")),
    ]
    assert frames[0].name == "add_up"


class Split:
    """A stripped program, and its debug file's bytes."""

    def __init__(self, lab, *flags):
        self.program = shutil.copy(
            native("spin-g" + "".join(flags), "-g", *flags), lab.directory / "program"
        )
        self.link = lab.directory / "program.debug"
        run("objcopy", "--only-keep-debug", self.program, self.link)
        run("objcopy", "--strip-all", f"--add-gnu-debuglink={self.link}", self.program)
        self.debug = self.link.read_bytes()
        self.link.unlink()
        self.id = "".join(re.findall(r"Build ID: (\w+)", run("readelf", "-n", self.program)))
        self.key = f"_.debug/elf-buildid-sym-{self.id}/_.debug"
