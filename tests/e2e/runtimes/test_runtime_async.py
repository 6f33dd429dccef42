"""Async methods that the runtime suspends, with no state machine, as on .NET 11."""

import shutil

import pytest

import toolchain
from shop import named_share
from source_lines import marked

SPIN = "Checkout.Cart.Spin(long)"
PRICE = "Checkout.Cart.PriceAsync() [async]"
HOLD = "Checkout.Cart.HoldAsync<int>() [async]"
FAIL = "Checkout.Cart.FailAsync() [async]"
RUN = "Checkout.Cart.RunAsync() [async]"
PHYSICAL = ["--stacks", "physical"]  # these have the stubs that resume a method
QUOTE = "Checkout.Cart.Quote(int)"


def line(mark):
    return marked(mark, "Checkout/Program.cs")[1]


def place(sample):
    frame = next(f for f in sample.frames if f.name.startswith("Checkout.") and f.name != SPIN)
    return frame.name, frame.line


def precompiled(lab):
    directory = shutil.copytree(toolchain.built("Checkout").parent, lab.directory / "app")
    toolchain.crossgen(11, toolchain.built("Checkout"), "-O", "-o", directory / "Checkout.dll")
    return directory / "Checkout.dll"


def record(lab, app):
    capture = lab.record_job(app, "", "-e", "cpu,gc,exceptions", "-F", 499, *PHYSICAL)
    assert capture.profile.under("[truncated]") <= 0.005
    return capture.profile


def spinners(profile):
    """Four places call Spin, equally often."""
    counts = profile.by("samples", lambda sample: SPIN in sample.stack and place(sample))
    counts.pop(False, None)
    return {where: count / counts.total() for where, count in counts.items()}


@pytest.mark.parametrize("code", ["tiered", "optimized", "precompiled"])
def test_names_and_lines(lab, code):
    program = precompiled(lab) if code == "precompiled" else toolchain.built("Checkout")
    app = lab.app(toolchain.host(11), program, TieredCompilation=int(code == "tiered"))
    profile = record(lab, app)
    assert not profile.comments and named_share(profile) >= 0.999
    places = [(PRICE, "before"), (PRICE, "after"), (HOLD, "generic"), (QUOTE, "task")]
    assert spinners(profile) == {
        (name, line(mark)): pytest.approx(0.25, abs=0.1) for name, mark in places
    }
    assert profile.by("induced_gcs", place) == {(FAIL, line("collects")): 5}
    assert profile.by("exceptions", place) == {(FAIL, line("throws")): 5, (RUN, line("awaits")): 5}
    assert profile.by("exceptions", lambda s: (place(s)[0], s.labels.get("rethrown"))) == {
        (FAIL, None): 5,
        (RUN, "true"): 5,
    }
    assert "stub: IL_STUB_AsyncResume" in profile.names()


def test_resumption_stubs_keep_their_names_when_read_late(lab):
    app = lab.app(toolchain.host(11), toolchain.built("Checkout"))
    with lab.recording("-p", app.pid, "-e", "cpu", *PHYSICAL) as capture:
        with lab.stopped(capture.process):
            app.do("")
    spinning = [sample for sample in capture.profile.samples if SPIN in sample.stack]
    assert spinning and all("stub: IL_STUB_AsyncResume" in sample.stack for sample in spinning)


def test_symbols_lists_each_method_once(lab):
    rows = toolchain.run(toolchain.RELEASE, "symbols", precompiled(lab)).splitlines()
    names = [row.split(" ", 2)[2] for row in rows if not row.startswith("FFFFFFF")]
    assert len(names) == len(set(names))
    assert sum("PriceAsync" in name for name in names) == 3  # its starter, body and resumption


def test_native_aot(lab):
    options = [f"-p:{each}" for each in ("PublishAot=true", *toolchain.for_runtime(11))]
    source = toolchain.WORKLOADS / "Checkout"
    built = toolchain.build_project("publish", source, "Checkout-aot", "-r", "linux-x64", *options)
    shares = {}
    for (name, _), share in spinners(record(lab, lab.app(built / "Checkout"))).items():
        shares[name] = shares.get(name, 0) + share
    # The tables have no type arguments, and no row for the awaitable copy of a plain method.
    hold, quote = HOLD.replace("<int>", "<T>"), QUOTE.replace("(int)", "(...)")
    assert shares == pytest.approx({PRICE: 0.5, hold: 0.25, quote: 0.25}, abs=0.1)
