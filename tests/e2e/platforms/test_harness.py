"""The tests' own tools."""

import signal
import sys

import toolchain


def test_children_get_the_signals_that_the_test_run_ignores():
    script = "import lab, os; os.execlp('grep', 'grep', 'SigIgn', '/proc/self/status')"
    command = ["env", "--ignore-signal=INT,HUP", sys.executable, "-c", script]
    ignored = int(
        toolchain.run(
            *command,
            cwd=toolchain.ROOT / "tests/harness",
            env={**toolchain.ENVIRONMENT, "PYTHONPATH": str(toolchain.ROOT / "tests/oracles")}
        ).split()[1],
        16,
    )
    assert not ignored & (1 << signal.SIGINT - 1 | 1 << signal.SIGHUP - 1)


def test_a_workload_is_built_again_only_when_its_source_changes(tmp_path):
    source, output, builds = tmp_path / "sources/main.c", tmp_path / "program", []
    source.parent.mkdir()

    def build():
        builds.append(source.read_text())
        output.touch()

    for text in ("one", "one", "two", "two"):
        source.write_text(text)
        toolchain.make_once(output, build, source.parent)
    output.unlink()
    toolchain.make_once(output, build, source.parent)
    assert builds == ["one", "two", "two"]
