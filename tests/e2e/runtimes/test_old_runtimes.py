""".NET Core 3.1 and .NET 5: what works for them, and the remedy for the rest."""

import pytest

import toolchain
from doctor import examine, having
from lab import NOTE_CODES, App
from shop import named_share

EVERY_OLD_RUNTIME = pytest.mark.parametrize("major", toolchain.OLD_VERSIONS)
REMEDY = "COMPlus_PerfMapEnabled=1"


def legacy(lab, major, **env):
    """These runtimes cannot read their settings from DOTNET_ variables, nor load a new ICU."""
    env["COMPlus_PerfMapJitDumpPath"] = lab.directory
    return App(lab.start(toolchain.host(major), toolchain.built("Legacy"), env=env))


def caller(sample):
    return (sample.nearest("Legacy.") or "").removeprefix("Legacy.Program.")


@EVERY_OLD_RUNTIME
def test_unprepared_process_is_counted_and_gets_a_remedy(lab, major):
    app = legacy(lab, major)
    capture = lab.record_job(app, "", "-e", "all")
    assert [capture.profile.total(type) for type in ("induced_gcs", "exceptions")] == [7, 9]
    assert capture.notes("jit-unnamed", text=REMEDY) and not capture.notes(
        *NOTE_CODES, text="DOTNET_PerfMap"
    )
    assert not capture.notes(*NOTE_CODES, text="exited")
    assert "None seen" not in capture.summary

    found, text = examine(app)
    [process] = found["processes"]
    assert (process["runtime"], process["version"]) == ("CoreCLR", {3: "3.x", 5: "5.0"}[major])
    assert having(process["events"], "no") == {"jit", "awaits", "live"} | (
        {"loh"} if major == 3 else set()
    )
    assert REMEDY in text and "DOTNET_PerfMap" not in text


@EVERY_OLD_RUNTIME
def test_the_remedy_names_every_caller(lab, major):
    app = legacy(lab, major, **dict([REMEDY.split("=")]))
    capture = lab.record_job(app, "", "-e", "all", "-F", 499)
    profile = capture.profile
    assert not capture.notes("jit-unnamed", text=REMEDY)
    # Their perf maps leave out the small stubs that a call may pass through.
    assert named_share(profile) >= 0.99 and profile.under("[truncated]") <= 0.005
    assert profile.by("samples", caller).most_common(1)[0][0] == "Burn()"
    assert profile.by("induced_gcs", caller) == {"Collect()": 7}
    assert profile.by("gc_pauses", caller)["Collect()"] == 7
    assert profile.by("exceptions", lambda s: (caller(s), s.labels["type"])) == {
        ("Fail()", "System.TimeoutException"): 9
    }
    assert profile.by("contentions", caller) == {"Wait()": 1}
    assert profile.total("delay") > 0.1e9
    space = profile.by("alloc_space", lambda s: (caller(s), s.labels["type"]))
    assert space["MakeOrders()", "Legacy.Order"] == pytest.approx(int(capture.answer), rel=0.1)
    assert capture.notes("events-limited", text="no objects") and not profile.total("alloc_objects")
    assert profile.by("loh_objects", caller) == ({"MakeTables()": 3} if major == 5 else {})
