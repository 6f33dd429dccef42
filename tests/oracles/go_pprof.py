"""Runs Go's own reader of profiles."""

from toolchain import attempt


def pprof(*arguments):
    result = attempt("go", "tool", "pprof", *arguments)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout
