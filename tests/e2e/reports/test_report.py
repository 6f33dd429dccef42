"""The text of `dotprof report`, on profiles with known contents."""

import re

import pytest

from pprof import Profile
from reports import dotprof, exact_total, folded, on_terminal, refusal, table
from synthetic_profiles import CORELIB, CPU, KERNEL, RUNTIME, MadeUp

EVENTS = [
    *(f"{name}/count" for name in ["gc_triggers", "induced_gcs", "gc_pauses", "alloc_objects"]),
    *(f"{name}/count" for name in ["gcs", "loh_objects", "exceptions", "contentions"]),
    *(f"{name}/nanoseconds" for name in ["gc_pause", "delay", "off_cpu"]),
    *["alloc_space/bytes", "loh_space/bytes"],
]
UNNAMED, MS = ("[libcoreclr.so]", RUNTIME), 10**6
MAIN, TOTAL, TRIM = "Shop.Main()", "Shop.Cart.Total(int, string)", "Shop.Cache.Trim()"
RESIZE = ("System.Array.Resize<byte>(ref byte[], int)", CORELIB)
WEB = {"process": "Web", "pid": 8}


@pytest.fixture
def shop(tmp_path):
    profile = MadeUp(CPU + EVENTS, default="cpu")
    profile.burn([MAIN, TOTAL, TOTAL], 300).burn([MAIN, TOTAL, RESIZE], 100)
    profile.burn([MAIN, TRIM, ("runtime: GC", RUNTIME), ("madvise", KERNEL)], 200)
    profile.burn([MAIN, UNNAMED, ("[libclrjit.so]", "/libclrjit.so"), ("malloc", "/libc.so")], 120)
    profile.burn([MAIN, ("memcpy", "/libc.so")], 40).burn([MAIN, ("vfs_read", KERNEL)], 40)
    profile.burn([UNNAMED], 200, thread=".NET Server GC", **WEB)
    collect = [MAIN, TRIM, ("System.GC.Collect()", CORELIB), UNNAMED]
    profile.add(collect, gc_triggers=3, induced_gcs=3, reason="induced")
    profile.add(collect, gcs=3, generation="2").add([UNNAMED], gcs=1, generation="0", **WEB)
    for count, pause in [(50, MS // 4), (49, 2 * MS), (1, 90 * MS)]:
        profile.add(collect, gc_pauses=count, gc_pause=count * pause, pause=pause)
    profile.add([UNNAMED], gc_pauses=2, gc_pause=14 * MS, pause=7 * MS, **WEB)
    grow = {"stack": [MAIN, TOTAL, RESIZE, UNNAMED], "type": "byte[]", "heap": "loh"}
    profile.add(**grow, loh_objects=4, loh_space=4 << 20, bytes=1 << 20)
    profile.add(**grow, alloc_objects=5, alloc_space=5 << 20)
    parse = ("Newtonsoft.Json.JsonReader.Read()", "Newtonsoft.Json.dll")
    profile.add([MAIN, parse], exceptions=900, type="System.FormatException", estimated="true")
    profile.add([MAIN, TRIM], exceptions=100, type="Shop.Stale")
    enter = ("System.Threading.Monitor.Enter(object)", CORELIB)
    profile.add([MAIN, TOTAL, enter, UNNAMED], contentions=12, delay=30 * MS)
    profile.add([MAIN, TOTAL, enter, ("schedule", KERNEL)], off_cpu=1000 * MS)
    profile.add([UNNAMED, ("schedule", KERNEL)], off_cpu=9000 * MS, thread=".NET Finalizer")
    return profile.comment("5 samples were lost").save(tmp_path / "shop.pb.gz")


def test_cpu(shop):
    text = dotprof("report", "--top", 3, shop)
    assert text.startswith("Profile of 10.0 s, from 2023-11-14 22:13:20 UTC\n\nFindings\n")
    assert text.split("\n\n")[2].startswith("CPU by process")
    assert table(text, "CPU by process") == [
        "CPU by process: 10.0 s, 1.00 cores, 2 processes",
        "managed GC JIT native kernel",
        "8.00 s 80.0% 50% 25% 15% 5% 5% Shop (pid 7)",
        "2.00 s 20.0% 0% 100% 0% 0% 0% Web (pid 8)",
        "CPU by activity: 40.0% managed, 40.0% GC, 12.0% JIT, 4.0% native, 4.0% kernel",
    ]
    assert table(text, "CPU by function")[1:] == [
        f"3.00 s 30.0% 40.0% {TOTAL}",
        "2.00 s 20.0% 32.0% [libcoreclr.so]",
        "2.00 s 20.0% 20.0% madvise",
    ]
    assert table(text, "CPU by application method")[1:] == [
        f"8.00 s 80.0% 0.0% {MAIN}",
        f"4.00 s 40.0% 30.0% {TOTAL}",
        f"2.00 s 20.0% 0.0% {TRIM}",
    ]


def test_activities_of_mono(tmp_path):
    profile = MadeUp().burn([("worker", "/bin/mono-sgen")], 1, thread="SGen worker")
    for samples, name in [(2, "sgen_perform_collection"), (3, "runtime: JIT"), (4, "other")]:
        profile.burn([MAIN, (name, "/bin/mono-sgen"), ("memcpy", "/libc.so")], samples)
    text = dotprof("report", profile.save(tmp_path / "p"))
    assert "30.0% GC, 30.0% JIT, 40.0% native" in table(text, "CPU by process")[-1]


def test_without_application_code_the_runtime_is_not_the_caller(tmp_path):
    parse = "System.Int32.Parse(string)"
    names = [parse, "System.ThrowHelper.ThrowFormatException()", "System.Runtime.EH.DispatchEx()"]
    profile = MadeUp(["exceptions/count"])
    profile.add([(name, CORELIB) for name in names], exceptions=3, type="System.FormatException")
    (tmp_path / "thrown.pb").write_bytes(profile.plain())
    assert table(dotprof("report", tmp_path / "thrown.pb"), "Exceptions")[1:] == [
        f"3 100.0% System.FormatException from {parse}"
    ]


def test_events_are_under_the_applications_caller(shop):
    text = dotprof("report", "--top", 3, shop)
    within = "in Shop (pid 7)"
    assert table(text, "GCs by reason")[1:] == [
        f"3 100.0% induced {within}",
        "GCs by generation: 3 of gen 2, 1 of gen 0",
    ]
    assert table(text, "Induced") == ["Induced GCs by caller: 3", f"3 100.0% {TRIM} {within}"]
    assert table(text, "GC pauses")[1:] == [
        "pauses p50 p99 longest paused",
        "200 ms 93.5% 100 250 us 2.00 ms 90.0 ms 2.0% Shop (pid 7)",
        "14.0 ms 6.5% 2 7.00 ms 7.00 ms 7.00 ms 0.1% Web (pid 8)",
    ]
    assert table(text, "Large") == [
        "Large object heap allocations: 4.0 MiB",
        f"4.0 MiB 100.0% 4 objects byte[] from {TOTAL} {within}",
    ]
    assert table(text, "Allocations")[0] == "Allocations, estimated: 5.0 MiB"
    assert table(text, "Exceptions") == [
        "Exceptions, estimated where marked ~: 1000",
        f"~900 90.0% System.FormatException from {MAIN} {within}",
        f"100 10.0% Shop.Stale from {TRIM} {within}",
    ]
    assert table(text, "Lock waits")[1] == f"30.0 ms 100.0% 12 waits {TOTAL} {within}"
    assert table(text, "Off-CPU")[1:] == [
        f"1.00 s 10.0% {TOTAL} {within}",
        f"9.00 s 90.0% threads named .NET Finalizer {within}",
    ]
    assert table(text, "Notes") == ["Notes", "- 5 samples were lost"]


def test_large_objects_are_estimates_without_their_own_event(tmp_path):
    profile = MadeUp(["alloc_space/bytes", "exceptions/count"])
    profile.add([TOTAL, RESIZE], alloc_space=3 << 20, type="byte[]", heap="loh")
    profile.add([TOTAL], alloc_space=1 << 20, type="string", heap="soh")
    text = dotprof("report", profile.save(tmp_path / "p"))
    assert table(text, "Large") == [
        "Large object heap allocations, estimated: 3.0 MiB",
        f"3.0 MiB 100.0% byte[] from {TOTAL}",
    ]
    assert "\nNone seen: exceptions.\n" in text


def test_one_type(shop):
    text = dotprof("report", "--type", "loh_objects", shop)
    assert table(text, "Large")[1] == f"4 100.0% byte[] from {TOTAL} in Shop (pid 7)"
    assert "CPU" not in text and "Exceptions" not in text
    assert "did you mean alloc_space?" in refusal("report", "--type", "aloc_space", shop)


def test_fits_a_screen_and_keeps_every_finding(tmp_path):
    profile = MadeUp(CPU + EVENTS)
    for i in range(1, 40):
        values = dict.fromkeys(profile.types, i * i << 20)
        profile.add([MAIN, f"Shop.M{i}()"], **values, pid=i, type="T", reason="induced", pause=1)
    path = profile.save(tmp_path / "p")
    text, whole = dotprof("report", path), dotprof("report", "--top", 100, path)
    findings = text.split("\n\n")[1].splitlines()
    assert findings[0] == "Findings" and len(findings) == 1 + 5 * 2
    assert len(text.splitlines()) - len(findings) - 1 <= 50
    assert len(table(whole, "Exceptions")) == 40
    for paragraph in whole.split("\n\n"):
        assert "\n".join(paragraph.splitlines()[:2]) in text


@pytest.mark.parametrize(
    "options, samples",
    [
        (["--pid", "8"], 200),
        (["--pid", "7,8"], 1000),
        (["--focus", "Cart|Cache"], 600),
        (["--focus", "Cart", "--focus", "^vfs_"], 440),
        (["--focus", TOTAL], 400),
        (["--focus", "libc.so"], 160),
        (["--focus", "[libclrjit.so]"], 120),
        (["--focus", "Cart", "--ignore", "Resize"], 300),
        (["--ignore", "Shop"], 200),
    ],
)
def test_filters(shop, options, samples):
    assert exact_total("samples", *options, shop) == samples


def test_filter_by_type_and_mistakes(shop):
    assert exact_total("exceptions", "--focus", "FormatException", shop) == 900
    assert exact_total("loh_objects", "--focus", "byte[]", shop) == 4
    assert "no sample is left by --pid" in refusal("report", "--pid", 9, shop)
    assert "taken as plain text" in refusal("report", "--focus", "(Cart", shop)
    assert "--top '0'" in refusal("report", "--top", 0, shop, status=2)


def test_filtered_pprof_holds_nothing_of_the_rest(shop, tmp_path):
    dotprof("report", "--pid", 8, "-o", tmp_path / "web.pb.gz", shop)
    web = Profile((tmp_path / "web.pb.gz").read_bytes())
    assert (web.total("samples"), web.total("gc_pauses"), web.duration) == (200, 2, 10)
    assert not [text for text in web.strings if "Shop" in text]


@pytest.mark.parametrize("start, length", [(0, "10.0"), (4, "14.0"), (10, "20.0"), (99, "20.0")])
def test_merging(shop, tmp_path, start, length):
    other = MadeUp(["cpu/nanoseconds", "read_space/bytes"], start=start)
    other.add([MAIN, TOTAL, TOTAL], cpu=5, read_space=2048).comment("5 samples were lost")
    paths = [shop, other.save(tmp_path / "other")]
    text = dotprof("report", *paths)
    assert text.startswith(f"Profile of {length} s")
    assert table(text, "read_space by function, self")[1] == f"2.0 KiB 100.0% 100.0% {TOTAL}"
    assert text.count("were lost") == 1
    assert folded(*paths)[f"Shop;{MAIN};{TOTAL};{TOTAL}"] == 3000 * MS + 5


def test_merged_length_is_the_time_covered(tmp_path):
    paths = [MadeUp(start=start).save(tmp_path / str(start)) for start in (100, 0, 101, 2)]
    assert dotprof("report", *paths).startswith("Profile of 23.0 s, from 2023-11-14 22:13:20")


def test_standard_input_and_the_usual_file(shop):
    text = dotprof("report", shop)
    assert dotprof("report", "-", input=shop.read_bytes()) == text
    assert "cannot read 'dotprof.pb.gz'" in refusal("report", cwd=shop.parent)
    assert dotprof("report", cwd=shop.rename(shop.parent / "dotprof.pb.gz").parent) == text


def test_colour_only_on_a_terminal(shop):
    plain, coloured = dotprof("report", shop), on_terminal("report", shop)
    assert "\x1b" not in plain and "\x1b[1m" in coloured
    first = plain.split("\n  1. ")[1].splitlines()[0]
    plain += f"\nFinding 1 of 2, from the top: {first}\n"  # it has scrolled away by then
    assert re.sub(r"\x1b\[\d+m", "", coloured) == plain
    assert on_terminal("report", shop, NO_COLOR="1") == plain
    assert on_terminal("report", shop, TERM="dumb") == plain
    assert "will not write a web page" in on_terminal("report", "--format", "html", shop)


def test_names_shorten_on_a_narrow_terminal(tmp_path):
    name = "Shop.Cart.Add(System.Collections.Generic.List<Shop.Model.Order>, int)"
    path = MadeUp().burn([name], 1).save(tmp_path / "p")
    for columns, shown in [(100, name), (80, "Shop.Cart.Add(List<Order>, int)"), (50, "Add(..)")]:
        text = on_terminal("report", path, columns=columns, NO_COLOR="1")
        assert table(text, "CPU by function")[1].endswith(shown)


def test_summary_after_record_is_the_report(lab):
    capture = lab.record_job(lab.shop(), "Collect 3 1")
    assert "Induced GCs by caller: 4\n" in capture.summary
    assert dotprof("report", capture.path) in capture.summary
