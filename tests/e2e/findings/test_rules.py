"""The rules' limits, ranks and words, on profiles with known contents."""

import pytest

from reports import dotprof, findings, on_terminal, table
from synthetic_profiles import CORELIB, CPU, RUNTIME, SECOND, MadeUp

TYPES = [
    *CPU,
    *(f"{name}/count" for name in ["induced_gcs", "gcs", "exceptions", "inuse_objects"]),
    *(f"{name}/nanoseconds" for name in ["gc_pause", "delay", "off_cpu", "await_time"]),
    *(f"{name}/bytes" for name in ["alloc_space", "loh_space", "inuse_space", "resident_space"]),
]
MIB = 1 << 20
GET = ("Shop.Rates.Get(int)", "Shop.dll", "C:\\src\\Services.cs", 14)
OTHER = ("Shop.Cart.Total()", "Shop.dll", "/src/Cart.cs", 7)
AT = ["Shop.Main()", GET]
REQUEST = {"endpoint": "GET /legacy", "thread": ".NET TP Worker"}
JIT, GC = ("runtime: JIT", RUNTIME), ("runtime: GC", RUNTIME)
MATCH = ("System.Text.RegularExpressions.Regex.IsMatch(string)", "System.Text.dll")
LIMIT = {"cpu_quota_ns": SECOND // 20, "cpu_period_ns": SECOND // 10, "cpu_periods": 100}
MEMORY = {"resident_bytes_first": 100 * MIB, "gc_heap_bytes_first": 0, "gen_2_bytes_first": 0}


def awaiting(wait):
    return lambda p, n: p.add(AT, await_time=n * SECOND, wait=wait, **REQUEST)


def blocked(wait):
    return lambda p, n: p.add(AT, off_cpu=n * SECOND, wait=wait, **REQUEST)


def grown(p, n):
    size = n * MIB
    return p.vitals(**MEMORY, resident_bytes=100 * MIB + size, gc_heap_bytes=size, gen_2_bytes=size)


def near_limit(p, n):
    return p.vitals(
        memory_limit_bytes=100 * MIB, cgroup_memory_bytes=n * MIB, resident_bytes=n * MIB
    )


def paused(p, n, length=SECOND // 100):
    return p.add([OTHER], gc_pause=n * SECOND // 100, pause=length, reason="alloc_small")


# In ten seconds: how to make a fault of some size, a size that is too small, and one that is not.
RULES = {
    "deadlock": (lambda p, n: p.add(AT, delay=SECOND, deadlock=n), 0, 1),
    "memory-limit": (near_limit, 89, 91),
    "starvation": (lambda p, n: p.vitals(pool_starved_ns=n * SECOND // 10), 4, 6),
    "throttling": (lambda p, n: p.vitals(**LIMIT, throttled_periods=n), 9, 11),
    "lock-convoy": (lambda p, n: p.add(AT, delay=n * SECOND), 4, 6),
    "sync-over-async": (blocked("task"), 4, 6),
    "blocking": (blocked("io"), 4, 6),
    "slow-start": (lambda p, n: p.burn([*AT, JIT], n), 29, 31),
    "handler-leak": (lambda p, n: p.add(AT, inuse_space=n * MIB, type="System.EventHandler"), 7, 9),
    "leak": (lambda p, n: p.add(AT, inuse_space=n * MIB, type="string"), 7, 9),
    "native-leak": (lambda p, n: p.add(AT, resident_space=n * MIB), 7, 9),
    "induced-gcs": (lambda p, n: p.add(AT, induced_gcs=n, reason="induced"), 1, 3),
    "large-objects": (
        lambda p, n: p.add(AT, loh_space=n * MIB, heap="loh").add(AT, gcs=9, generation="2"),
        99,
        101,
    ),
    "gc-pressure": (lambda p, n: paused(p, n).add(AT, alloc_space=MIB), 99, 101),
    "long-pause": (lambda p, n: paused(p, n, n * SECOND // 100), 24, 26),
    "memory-growth": (grown, 31, 33),
    "exceptions": (lambda p, n: p.add(AT, exceptions=n, type="Shop.Late"), 999, 1001),
    "regex": (lambda p, n: p.burn([*AT, MATCH], n), 199, 201),
    "hot-spot": (lambda p, n: p.burn(AT, n), 199, 201),
    "semaphore-queue": (awaiting("semaphore"), 9, 11),
    "slow-call": (awaiting("io"), 19, 21),
    "long-await": (awaiting("sleep"), 19, 21),
}
UNPLACED = ["memory-limit", "starvation", "throttling", "slow-start", "long-pause", "memory-growth"]


@pytest.fixture
def found(tmp_path):
    return lambda profile, *options: findings(*options, profile.save(tmp_path / "p"))


def made():
    return MadeUp(TYPES).burn(["Shop.Main()"], 1)


@pytest.mark.parametrize("rule", RULES)
def test_each_limit(found, rule):
    make, too_small, enough = RULES[rule]
    assert found(make(made(), too_small)) == []
    [finding] = found(make(made(), enough))
    assert finding["rule"] == rule and finding["advice"] and "PID" not in finding["advice"]
    assert finding.get("line") == (None if rule in UNPLACED else 14)


def test_the_sentence(tmp_path):
    profile = blocked("task")(made(), 129).vitals(pool_starved_ns=8 * SECOND, pool_blocked_most=74)
    path = profile.save(tmp_path / "p")
    sentence = (
        "Thread pool starved: work waited for 8.00 s behind up to 74 blocked threads, which spent "
        "129 s in Task.Result or Task.Wait, at Rates.Get (Services.cs:14), GET /legacy."
    )
    text = dotprof("report", path)
    assert text.split("\n\n")[1].startswith(f"Findings\n  1. {sentence}\n     Await this")
    assert len(table(text, "Findings")) == 3
    assert on_terminal("report", path, NO_COLOR="1").endswith(f"from the top: {sentence}\n")


def test_the_five_worst_in_order(found):
    profile = made()
    for rule, size in [("exceptions", 1001), ("induced-gcs", 3), ("hot-spot", 2000)]:
        RULES[rule][0](profile, size)
    profile.add([OTHER], delay=SECOND, deadlock=1).add([OTHER], resident_space=10 * MIB)
    profile.burn([("Shop.Tax()", "Shop.dll", "Tax.cs", 1)], 3000)
    profile.vitals(**LIMIT, throttled_periods=100)
    ranked = [each["rule"] for each in found(profile)]
    assert ranked == ["deadlock", "throttling", "hot-spot", "native-leak", "exceptions"]
    assert [each["rule"] for each in found(profile, "--type", "exceptions")] == ["exceptions"]


def spread(profile):
    for i in range(50):
        profile.burn([*AT, (f"System.Text.Json.Step{i}()", "System.Text.Json.dll")], 20)
    return profile


def with_new_threads(profile):
    profile.add(AT, inuse_space=20 * MIB, inuse_objects=20, type="byte[]")
    return profile.vitals(pool_threads_first=2, pool_threads_most=22)


@pytest.mark.parametrize(
    "make",
    [
        spread,
        with_new_threads,
        lambda p: p.burn([*AT, GC], 900),
        lambda p: p.burn([JIT], 900, thread=".NET Tiered Com"),
        lambda p: p.add(AT, off_cpu=50 * SECOND, wait="sleep", thread="Housekeeper"),
        lambda p: p.add(AT, off_cpu=10 * SECOND, wait="task", thread=".NET TP Worker"),
        lambda p: p.add(AT, await_time=500 * SECOND, wait="io"),
        lambda p: awaiting("runnable")(p, 500),
        lambda p: spread(awaiting("io")(p, 100).burn([OTHER], 100, **REQUEST)),
        lambda p: p.add(AT, exceptions=9000, rethrown="true"),
        lambda p: p.add(AT, loh_space=900 * MIB, heap="poh").add(AT, gcs=9, generation="2"),
        lambda p: p.add([("[libcoreclr.so]", RUNTIME)], resident_space=20 * MIB),
        lambda p: grown(p.add(AT, inuse_space=90 * MIB), 0),
    ],
)
def test_innocent_code(found, make):
    assert found(make(made())) == []


def test_requests_that_a_starved_pool_holds_up(found):
    profile = awaiting("semaphore")(awaiting("io")(made(), 500), 500)
    profile.add(
        [OTHER, ("System.Threading.Thread.Sleep(int)", CORELIB)],
        off_cpu=40 * SECOND,
        wait="sleep",
        **REQUEST,
    )
    [finding] = found(profile.vitals(pool_starved_ns=9 * SECOND))
    assert finding["text"].endswith("in Thread.Sleep, at Cart.Total (Cart.cs:7), GET /legacy.")


def test_a_name_cannot_get_into_a_command(found):
    [finding] = found(made().burn([("Shop.A.$(reboot);b()", "Shop.dll", "A.cs", 1)], 900))
    assert "--list METHOD`" in finding["advice"]


@pytest.mark.parametrize("name", ["parse.isra.0", "parse.cold"])
def test_a_compilers_copy_keeps_its_name(found, name):
    [finding] = found(made().burn([(name, "/bin/tool")], 900))
    assert f" at {name}." in finding["text"]
