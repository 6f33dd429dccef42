"""Async code stands under the methods that await it."""

import shutil

import pytest

import matrix
import musl
import relay
import toolchain
from lab import OWN_NAMESPACE, App
from relay import IN_PAUSE, PATTERNS, TIERS, verdicts
from resources import children
from shop import DEPLOYMENTS

POOL = "System.Threading.ThreadPoolWorkQueue.Dispatch()"


def record(lab, app, job, *options, **settings):
    """After a rehearsal, so that the result does not depend on how soon dotprof gets a turn."""
    app.do(f"0 {job.split(' ', 1)[1]}")
    with lab.recording("-p", app.pid, *options, **settings) as capture:
        for _ in range(2):
            app.do(f"rehearse 0.15 {job.split(' ', 1)[1]}")
            capture.await_passes()
        app.do(job)
    return capture


def check_chains(profile):
    counts = verdicts(profile)
    print(counts)
    outside_pauses = counts.total() - counts["paused"]
    assert counts["whole"] >= 0.98 * outside_pauses > 0
    assert counts["wrong"] < 0.001 * counts.total()
    whole = profile.by("samples", lambda s: relay.verdict(s) == "whole" and relay.chain_of(s)[0][0])
    assert set(whole) - {False} == set(relay.CHAINS) - {"Causing"}


QUICK = [
    (6, None, "tier 0", 0),
    (8, None, "optimised", 0),
    (9, None, "optimised", 1),
    (10, None, "tier 0", 1),
    (10, "debug", "tier 0", 0),
    (11, None, "optimised", 0),
    (11, "runtime-async", "tier 0", 0),
    (11, "runtime-async", "optimised", 1),
]
BUILDS = [(major, None) for major in toolchain.RUNTIMES] + [(8, "debug"), (11, "runtime-async")]
EVERY = [(*build, tier, server) for build in BUILDS for tier in TIERS for server in (0, 1)]
CASES = matrix.cells(EVERY, in_ci=QUICK)


@pytest.mark.parametrize("major, build, tier, server", CASES)
def test_every_way_to_await(lab, major, build, tier, server):
    app = relay.start(lab, major, build, gcServer=server, **TIERS[tier])
    check_chains(record(lab, app, f"0.7 {PATTERNS}", "-e", "cpu", "-F", 2999).profile)


@pytest.mark.slow
@pytest.mark.alone
@pytest.mark.parametrize("major, build", [(8, None), (10, None), (11, "runtime-async")])
def test_from_the_first_sample_while_the_jit_works(lab, major, build):
    app = relay.start(lab, major, build)
    with lab.recording("-p", app.pid, "-e", "cpu", "-F", 499, binary=toolchain.RELEASE) as capture:
        app.do(f"15 {PATTERNS}")
    check_chains(capture.profile)


@pytest.mark.parametrize("major, build", [(10, None), (11, "runtime-async")])
def test_no_chain_is_wrong_among_many_threads_and_gcs(lab, major, build):
    app = lab.app(toolchain.host(major), relay.built(build), GCgen0size=40000, **TIERS["tier 0"])
    counts = verdicts(record(lab, app, f"0.7 {PATTERNS}", "-e", "cpu", "-F", 2999).profile)
    assert counts["whole"] > 0.5 * counts.total() and not counts["wrong"]


def test_precompiled_code(lab):
    directory = shutil.copytree(toolchain.built("Relay").parent, lab.directory / "app")
    toolchain.crossgen(10, toolchain.built("Relay"), "-O", "-o", directory / "Relay.dll")
    app = relay.start(lab, 10, program=directory / "Relay.dll", TieredCompilation=0)
    check_chains(record(lab, app, f"0.7 {PATTERNS}", "-e", "cpu", "-F", 2999).profile)


def test_on_musl(lab):
    program = relay.built("runtime-async")
    app = App(musl.start(lab, 11, program, **relay.ONE_WORKER, **TIERS["tier 0"]))
    check_chains(record(lab, app, f"0.7 {PATTERNS}", "-e", "cpu", "-F", 2999).profile)


def test_threads_have_other_ids_in_a_container(lab):
    command = [toolchain.host(11), relay.built("runtime-async")]
    app = lab.app(*OWN_NAMESPACE, *command, **relay.ONE_WORKER, **TIERS["tier 0"])
    (app.pid,) = children(app.pid)
    check_chains(record(lab, app, f"0.7 {PATTERNS}", "-e", "cpu", "-F", 2999).profile)


@pytest.mark.parametrize("name", ["single", "single-compressed"])
def test_single_files(lab, name):
    app = lab.app(toolchain.published(name, *DEPLOYMENTS[name]) / "Shop")
    with lab.recording("-p", app.pid, "-e", "cpu", "-F", 999) as capture:
        for _ in range(2):
            app.do("BurnAwaited 0.1")
            capture.await_passes()
    chain = [f"Shop.Awaited.{name}Async() [async]" for name in ("Inner", "Outer")]
    assert capture.profile.total("samples", lambda sample: sample.stack[-2:] == chain)


@pytest.mark.parametrize("major, build", [(8, None), (11, "runtime-async")])
def test_every_event(lab, major, build):
    app = relay.start(lab, major, build, **TIERS["tier 0"])
    options = ["-e", "all", "-F", 999, "--max-overhead", "none"]
    profile = record(lab, app, "0 Events", *options).profile
    for type in ("induced_gcs", "loh_objects", "exceptions"):
        assert verdicts(profile, type) == {"whole": 2}, type
    assert set(verdicts(profile, "alloc_space")) == {"whole"}
    assert verdicts(profile, "off_cpu")["whole"] >= 0.09e9


def test_the_pool_gives_way_unless_stacks_are_physical(lab):
    app = relay.start(lab, 10, **TIERS["tier 0"])
    callee = "Relay.Patterns.Callee() [async]"

    def stacks(*options):
        profile = record(lab, app, "0.3 AfterCallee", "-e", "cpu", "-F", 999, *options).profile
        return {tuple(sample.stack) for sample in profile.samples if relay.true_chain(sample)}

    physical, logical = stacks("--stacks", "physical"), stacks()
    assert physical and all(callee in stack and POOL in stack for stack in physical)
    assert {stack[-1] for stack in logical} == {"Relay.Sides.Both() [async]"}
    assert not any(callee in stack or POOL in stack for stack in logical)


def test_no_object_is_read_while_the_gc_may_move_it(lab):
    app = relay.start(lab, 10, GCgen0size=100000, GCConcurrent=0, **TIERS["optimised"])
    profile = record(lab, app, "1 Allocate", "-e", "cpu", "-F", 2999).profile
    collecting = profile.by(
        "samples", lambda s: relay.true_chain(s) and "runtime: GC" in s.stack and s.stack[-1]
    )
    assert set(filter(None, collecting)) == {IN_PAUSE}
    assert not verdicts(profile)["wrong"]


def test_repeats_are_counted_in_bpf(lab):
    app = relay.start(lab, 10, **TIERS["tier 0"])
    options = ["-e", "cpu", "-F", 2999, "--buffer-size", "256K"]
    app.do("0 Deep")
    with lab.recording("-p", app.pid, *options) as capture:
        app.do("rehearse 0.2 Deep")
        capture.await_passes()
        with lab.stopped(capture.process):
            app.do("1 Deep")
    # The buffer has room for the records of 400 of these stacks.
    assert verdicts(capture.profile)["whole"] > 600


@pytest.mark.parametrize("major", [8, 10])
def test_code_that_can_be_unloaded_has_physical_stacks_and_a_note(lab, major):
    app = relay.start(lab, major)
    capture = lab.record_job(app, "collectible 0.3 Plain", "-e", "cpu", "-F", 999)
    assert set(verdicts(capture.profile)) == {"physical"}
    assert capture.notes("physical-stacks", text="can be unloaded")


def test_a_field_that_is_not_there_gives_physical_stacks_and_a_note(lab):
    root = lab.directory / "runtime"
    toolchain.run("cp", "-rs", toolchain.host(10).parent, root)
    for path in [
        root / "dotnet",
        *root.rglob("libcoreclr.so"),
        *root.rglob("System.Private.CoreLib.dll"),
    ]:
        data = path.read_bytes()
        path.unlink()
        path.write_bytes(data.replace(b"\0m_continuationObject\0", b"\0m_continuationObjecx\0"))
        path.chmod(0o755)
    app = relay.start(lab, 10, host=root / "dotnet")
    capture = lab.record_job(app, "0.3 Plain", "-e", "cpu", "-F", 999)
    assert set(verdicts(capture.profile)) == {"physical"}
    assert capture.notes("physical-stacks", text="does not recognise")
