"""Go's own reader agrees with ours."""

import re

from toolchain import attempt

UNITS = {"count": "", "nanoseconds": "ns", "bytes": "B"}


def pprof(*arguments):
    result = attempt("go", "tool", "pprof", *arguments)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_every_sample_type(lab):
    app = lab.shop()
    with lab.recording("-p", app.pid) as capture:
        for job in ["Burn 1", "Collect 11 2", "Allocate 50"]:
            app.do(job)
    profile = capture.profile
    assert profile.default_type == "cpu"
    assert set(profile.types) >= {
        ("samples", "count"),
        ("cpu", "nanoseconds"),
        ("gc_triggers", "count"),
        ("induced_gcs", "count"),
        ("alloc_objects", "count"),
        ("alloc_space", "bytes"),
    }
    for type, unit in profile.types:
        options = [f"-sample_index={type}", f"-unit={UNITS[unit] or 'minimum'}", "-nodefraction=0"]
        top = pprof("-top", *options, capture.path)
        assert int(re.search(r"of (\d+)\w* total", top)[1]) == profile.total(type) > 0
        for name, value in profile.by(type, lambda sample: sample.stack[0]).items():
            assert re.search(rf"^ *{value}{UNITS[unit]} .*%  {re.escape(name)}$", top, re.M), top
    assert "Shop.Cpu.Light(int, string)" in pprof("-traces", capture.path)
    assert "Shop.Order" in pprof("-sample_index=alloc_space", "-tags", capture.path)
    assert f"GCs by reason: {profile.total('gc_triggers')}\n" in capture.summary
    assert f"estimated: {profile.total('alloc_space') / 2**20:.1f} MiB\n" in capture.summary


def test_empty_profile(lab):
    capture = lab.capture("-p", lab.start("sleep", 100).pid, "-d", 0.1)
    assert "Showing nodes accounting for 0" in pprof("-top", capture.path)
