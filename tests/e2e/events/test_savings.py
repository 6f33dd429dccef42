"""What keeps the cost low: few wake-ups, cheap probes, and memory on demand. None loses a name."""

import re
from pathlib import Path

import pytest

import matrix
import resources
import toolchain
from altered_runtimes import code_shift
from lab import wait_until
from shop import BURN, record
from toolchain import RELEASE, RUNTIMES, run

LASTING, LATER = (f"{name}(System.Func<int>) [dynamic]" for name in ("Lasting", "Later"))


def test_only_code_that_has_no_name_yet_is_urgent(lab):
    app = lab.shop(TieredCompilation=0)

    def flags_after(job):
        capture.await_passes()
        with lab.stopped(capture.process):
            app.do(job)
            variables = resources.bpf_variables(capture.process.pid)
        return variables["has_sent"], variables["has_urgent"]

    with lab.recording("-p", app.pid, "-e", "cpu") as capture:
        wait_until(lambda: flags_after("Burn 0.2") == (1, 0))
        assert flags_after("Recurse 3 0.3") == (1, 1)


@matrix.runtimes(RUNTIMES, in_ci=(10,))
def test_lasting_dynamic_method_and_its_successors_keep_their_own_samples(lab, major):
    app = lab.shop(major, PerfMapEnabled=1)  # with 3, .NET 11 holds back the newest rows
    app.do("ShowGenerated")  # its methods keep their heap in place
    options = ["--names", "memory,image"]
    profile = record(lab, app, "RunAndReplace 2.5", options=options, binary=RELEASE).profile
    text = next(lab.directory.glob("perf-*.map")).read_text()
    lasting, *later = re.findall(r"(\w+) \w+ .*::La(?:sting|ter)", text)
    assert lasting in later, "its address was not used again"

    def dynamic_caller(callee):
        def name(sample):
            return callee in sample.stack and next(filter(sample.stack.count, (LASTING, LATER)), "")

        counts = profile.by("samples", name)
        counts.pop(False, None)
        return counts

    burning, passing = dynamic_caller(BURN), dynamic_caller("Shop.Clock.Pass()")
    assert LATER not in burning and burning[LASTING] > 0.9 * sum(burning.values())
    assert LASTING not in passing and passing[LATER] > 0.5 * sum(passing.values())


def probed_addresses(pid):
    """The runtime's file, and where its code differs in memory."""
    parts = re.findall(r"(\w+)-(\w+) r-xp (\w+) .* (/.*libcoreclr.so)", resources.maps(pid))
    path, found = parts[0][-1], []
    original, shift = Path(path).read_bytes(), code_shift(path)
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end, offset in ([int(each, 16) for each in part[:3]] for part in parts):
            memory.seek(start)
            traps = (offset + x.start() for x in re.finditer(b"\xcc", memory.read(end - start)))
            found += [at + shift for at in traps if original[at] != 0xCC]
    return path, found


@matrix.runtimes(RUNTIMES, in_ci=(6, 10))
def test_each_probe_is_on_an_instruction_that_the_kernel_emulates(lab, major):
    app = lab.shop(major)
    with lab.recording("-p", app.pid, "-e", "gc,alloc,loh,exceptions,contention"):
        path, addresses = probed_addresses(app.pid)
    frames = run("readelf", "--debug-dump=frames", path)
    starts = {int(each, 16) for each in re.findall(r"pc=(\w+)\.\.", frames)}
    assert len(addresses) >= 10
    for address in addresses:
        start = max(each for each in range(address - 16, address + 1) if each in starts)
        limits = [f"--start-address={start}", f"--stop-address={address + 6}"]
        listing = run("objdump", "-d", "--no-show-raw-insn", *limits, path)
        code = {int(at, 16): name for at, name in re.findall(r"(\w+):\t(\w+)", listing)}
        assert code[address] in ("push", "je", "jne"), listing
        assert {name for at, name in code.items() if at < address} <= {"cmpl", "test"}, listing


@pytest.mark.parametrize("rows, blocks", [(1000, 1), (600_000, 3)])
def test_room_for_unwind_tables_grows_as_needed(lab, rows, blocks):
    """The rows of the filler come first, and those of the code that runs after them."""
    filler = lab.directory / "filler.s"
    filler.write_text(
        f""".section .text.unlikely
        .cfi_startproc
        .rept {rows // 2}
        push %rax; .cfi_adjust_cfa_offset 8; pop %rax; .cfi_adjust_cfa_offset -8
        .endr
        .cfi_endproc
        .section .note.GNU-stack, "", @progbits
        """
    )
    source, program = toolchain.WORKLOADS / "spin.c", lab.directory / "spin"
    run("gcc", "-O2", "-fomit-frame-pointer", filler, source, "-o", program)
    process = lab.start(program, "chain", 100)
    with lab.recording("-p", process.pid, "-e", "cpu", "-F", 999) as capture:
        ticks = resources.cpu_ticks(process.pid)
        wait_until(lambda: resources.cpu_ticks(process.pid) > ticks + 20)
        arrays = resources.maps_of_type(capture.process.pid, resources.ARRAY)
    assert list(arrays.values()).count("unwind_pages") == blocks
    assert capture.profile.under("main") > 0.99 > 0.01 > capture.profile.under("[truncated]")
