"""What reports make of labels and of the runtime's entries, on profiles with known contents."""

import pytest

from pyroscope import read_push
from reports import dotprof, exact_total, refusal, table
from synthetic_profiles import CORELIB, CPU, KERNEL, RUNTIME, MadeUp
from toolchain import ROOT, run

MAIN, PAY, FIND = "Shop.Main()", "Shop.Pay()", "Shop.Find()"
ORDER, NEW_ORDER, HEALTH = "GET /orders/{id}", "POST /orders/{id}", "GET /health"
UNNAMED = ("[libcoreclr.so]", RUNTIME)
NEW, THROW, GC = (
    (f"runtime: {name}", RUNTIME) for name in ("CORINFO_HELP_NEW*", "CORINFO_HELP_THROW", "GC")
)
TYPES = [*CPU, "alloc_space/bytes", "exceptions/count"]


@pytest.fixture
def service(tmp_path):
    profile = MadeUp(TYPES, default="cpu")
    profile.burn([MAIN, FIND], 600, endpoint=ORDER, trace_id="4bf9", span_id="00f0")
    profile.burn([MAIN, PAY], 100, endpoint=NEW_ORDER).burn([MAIN], 300, thread="pool")
    profile.add([MAIN, PAY], alloc_space=3 << 20, endpoint=NEW_ORDER, type="byte[]")
    profile.add([MAIN], alloc_space=1 << 20, type="byte[]")
    profile.add([MAIN, FIND], exceptions=1, endpoint=HEALTH, type="Late")
    return profile.add([MAIN], exceptions=9, type="Late").save(tmp_path / "service.pb.gz")


def test_endpoints(service):
    assert table(dotprof("report", service), "By endpoint") == [
        "By endpoint: 3 endpoints",
        "CPU allocated exceptions",
        f"1.00 s 10.0% 3.0 MiB 75.0% 0 0.0% {NEW_ORDER}",
        f"6.00 s 60.0% 0 0.0% 0 0.0% {ORDER}",
        f"0 0.0% 0 0.0% 1 10.0% {HEALTH}",
        "3.00 s 30.0% 1.0 MiB 25.0% 9 90.0% no endpoint",
    ]
    assert table(dotprof("report", "-t", "alloc_space", service), "By endpoint")[1:] == [
        "alloc_space",
        f"3.0 MiB 75.0% {NEW_ORDER}",
        "1.0 MiB 25.0% no endpoint",
    ]
    text = dotprof("report", "--label", "endpoint=", service)
    assert "endpoint" not in text.replace("\nOnly --label endpoint=\n", "", 1) != text


@pytest.mark.parametrize(
    "labels, samples",
    [
        ([f"endpoint={ORDER}"], 600),
        (['Endpoint = "get  /Orders/{id}/"'], 600),
        (["endpoint=/orders/{id}"], 700),
        (["endpoint=orders/{id}"], 700),
        (["endpoint="], 300),
        ([f"endpoint={NEW_ORDER}", "endpoint="], 400),
        (["endpoint=/orders/{id}", "trace_id=4BF9"], 600),
        (["pid=7", "thread=pool"], 300),
    ],
)
def test_label_selects(service, labels, samples):
    assert exact_total("samples", *(f"--label={each}" for each in labels), service) == samples


@pytest.mark.parametrize(
    "labels, status, message",
    [
        (["endpoint"], 2, "use KEY=VALUE"),
        (["endpoint=GET"], 2, "in quotes"),
        (["endpont=/health"], 1, "no sample has a label 'endpont'; did you mean 'endpoint'?"),
        (["region=west"], 1, "the labels are 'process', 'pid', 'thread', 'endpoint'"),
        (["endpoint=GET /helth"], 1, f"did you mean '{HEALTH}'?"),
        (["endpoint=/orders/42"], 1, f"the values are '{ORDER}', '{NEW_ORDER}', '{HEALTH}'"),
        (["thread="], 1, "every sample has the label 'thread'"),
        (["endpoint=/health", "thread=pool"], 1, "no sample is left by --label"),
    ],
)
def test_label_refusals(service, labels, status, message):
    options = (f"--label={each}" for each in labels)
    assert message in refusal("report", *options, service, status=status)


def test_diff_of_an_endpoint_that_is_new(service, tmp_path):
    old = MadeUp(TYPES, default="cpu").burn([MAIN, PAY], 100).save(tmp_path / "old.pb.gz")
    text = dotprof("diff", "--label", f"endpoint={ORDER}", old, service)
    assert table(text, "Grew: cpu by function")[1].endswith(f"new {FIND}") and PAY not in text


def test_pushes_have_endpoints_and_no_ids(tmp_path):
    profile = MadeUp().burn([MAIN], 1, compiling=PAY, at_call="true")
    for i in range(103):
        for request in range(1 if i < 3 else 2):
            profile.burn([MAIN], 1, endpoint=f"GET /{i}", trace_id=f"t{request}", span_id="s")
    (tmp_path / "requests").mkdir()
    run(ROOT / "build/tools/push_requests", profile.save(tmp_path / "in"), tmp_path / "requests")
    push, _ = read_push((tmp_path / "requests/0").read_bytes())
    assert {key for sample in push.profile.samples for key in sample.labels} == {
        "process",
        "endpoint",
    }
    assert push.profile.by("samples", lambda sample: sample.labels.get("endpoint")) == {
        None: 1,
        "other": 3,
        **{f"GET /{i}": 2 for i in range(3, 103)},
    }


def test_unnamed_frames_are_charged_to_their_entry(tmp_path):
    profile = MadeUp().burn([UNNAMED, MAIN, NEW, UNNAMED, UNNAMED], 400)
    profile.burn([UNNAMED, MAIN, NEW, UNNAMED, GC, UNNAMED], 300)
    profile.burn([UNNAMED, MAIN, NEW, UNNAMED, ("[kernel]", KERNEL)], 150)
    profile.burn([UNNAMED, MAIN, NEW, UNNAMED, ("memset", "/libc.so")], 100)
    new = profile.burn([UNNAMED, MAIN, THROW, PAY, UNNAMED], 50).save(tmp_path / "new.pb.gz")
    rows = [
        f"4.00 s 40.0% 95.0% {NEW[0]}",
        f"3.00 s 30.0% 30.0% {GC[0]}",
        "1.50 s 15.0% 15.0% [kernel]",
        "1.00 s 10.0% 10.0% memset",
        "500 ms 5.0% 100.0% [libcoreclr.so]",
    ]
    assert table(dotprof("report", new), "CPU by function")[1:] == rows
    old = MadeUp().burn([MAIN], 1).save(tmp_path / "old.pb.gz")
    grown = table(dotprof("diff", old, new), "Grew: cpu by function")[1:]
    assert [row.split(" new ")[1] for row in grown] == [row.split("% ")[2] for row in rows]


def test_exceptions_by_origin(tmp_path):
    profile, again = MadeUp(TYPES), {"rethrown": "true"}
    profile.add([MAIN, PAY], exceptions=10, type="Late").add(
        [MAIN, FIND], exceptions=5, type="Late"
    )
    profile.add([MAIN], exceptions=15, type="Late", **again)
    profile.add([MAIN, PAY], exceptions=1, type="Gone")
    profile.add([MAIN, FIND], exceptions=84, type="Gone", **again)
    profile.add([MAIN], exceptions=80, type="Gone", **again)
    dispatch = ("System.Runtime.EH.DispatchEx()", CORELIB)
    profile.burn([MAIN, THROW, UNNAMED], 10).burn([MAIN, THROW, dispatch, UNNAMED], 20)
    profile.burn([MAIN, THROW, dispatch, UNNAMED, MAIN, UNNAMED], 70)  # in a catch block
    assert table(dotprof("report", profile.save(tmp_path / "file")), "Exceptions") == [
        "Exceptions by origin: 100, and 95 rethrows",
        "rethrows of the type",
        f"84 84.0% 80 * Gone from {FIND}",
        f"10 10.0% 15 Late from {PAY}",
        f"5 5.0% Late from {FIND}",
        f"1 1.0% Gone from {PAY}",
        "* raised here by an await or a rethrow, with few or no first throws seen",
        "CPU time spent on throwing: 300 ms, 30.0% of all",
    ]


def test_jit_time(tmp_path):
    jit = [MAIN, UNNAMED, ("runtime: JIT", "/libclrjit.so")]
    profile = MadeUp().burn(jit, 30, compiling=PAY).burn(jit, 10, compiling=FIND).burn(jit, 2)
    profile.burn(jit[1:], 50, compiling=PAY, thread=".NET Tiered Com")
    text = dotprof("report", profile.save(tmp_path / "file"))
    assert table(text, "JIT time that") == [
        "JIT time that the application waited for, by method: 400 ms, 2 methods sampled",
        f"300 ms 75.0% {PAY}",
        f"100 ms 25.0% {FIND}",
    ]
    assert table(text, "JIT time in the background")[1:] == [
        f"500 ms 100.0% {PAY}",
        "The method is not known for another 20.0 ms of JIT time.",
    ]


def test_little_jit_time_gives_way_to_other_events(tmp_path):
    for types, options, is_shown in [
        (TYPES, [], False),
        (TYPES, ["-t", "cpu"], True),
        (CPU, [], True),
    ]:
        profile = MadeUp(types).burn([MAIN], 99).burn([MAIN, UNNAMED], 1, compiling=PAY)
        assert (PAY in dotprof("report", *options, profile.save(tmp_path / "file"))) == is_shown


LAMBDA = ("lambda_method97(Closure, object, object[]) [dynamic]", "[jit]")


@pytest.mark.parametrize(
    "stack, samples, labels, hint",
    [
        ([LAMBDA], 50, {}, f"{LAMBDA[0]} is likely to hold the methods that it calls"),
        (
            [LAMBDA, "Shop.Get() [handler]"],
            50,
            {},
            "[handler] stands for an action that was inlined",
        ),
        ([FIND], 50, {"at_call": "true"}, f"{FIND} is likely to hold inlined methods"),
        ([LAMBDA], 5, {}, None),
        ([LAMBDA, FIND], 50, {}, None),
        ([MAIN], 50, {"at_call": "true"}, None),  # its call is seen
    ],
)
def test_inlining_hint(tmp_path, stack, samples, labels, hint):
    profile = MadeUp().burn([MAIN, PAY], 100).burn(stack, samples, **labels)
    text = dotprof("report", profile.save(tmp_path / "file"))
    assert (hint in text and "NoInlining" in text) if hint else "inlined" not in text
