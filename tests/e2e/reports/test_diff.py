"""`dotprof diff`, on profiles with known contents."""

import json

import pytest

from reports import dotprof, refusal, table
from synthetic_profiles import CORELIB, CPU, RUNTIME, MadeUp
from toolchain import SANITIZED, attempt, built

TYPES = [*CPU, "alloc_space/bytes"]
ALLOCATE = [("System.String.Concat(string, string)", CORELIB), ("[libcoreclr.so]", RUNTIME)]


@pytest.fixture
def pair(tmp_path):
    """Per second, the new one has a tenth more CPU time and four times the allocations."""
    old = MadeUp([*TYPES, "exceptions/count"], seconds=10, default="cpu")
    old.burn(["Main", "Same"], 200).burn(["Main", "Slower"], 200).burn(["Main", "Gone"], 100)
    old.add(["Main", "Log", *ALLOCATE], alloc_space=10 << 20, type="string")
    new = MadeUp(TYPES[::-1], seconds=30, default="cpu")
    for name, samples in [("Fresh", 150), ("Slower", 900), ("Same", 600)]:
        new.burn(["Main", name], samples, pid=99)
    new.add(["Main", "Log", *ALLOCATE], alloc_space=120 << 20, type="string", pid=99)
    return old.save(tmp_path / "old"), new.save(tmp_path / "new")


def test_text_is_per_second(pair):
    text = dotprof("diff", *pair)
    assert table(text, "Totals")[1:] == [
        "1.0 MiB/s 4.0 MiB/s +3.0 MiB/s +300.0% alloc_space",
        "500 ms/s 550 ms/s +50.0 ms/s +10.0% cpu (within noise)",
        "50/s 55/s +5/s +10.0% samples (within noise)",
    ]
    assert table(text, "Grew: cpu by function, self")[1:] == [
        "200 ms/s 300 ms/s +100 ms/s +50.0% Slower",
        "0 50.0 ms/s +50.0 ms/s new Fresh",
    ]
    assert table(text, "Shrank: cpu by function, self")[1:] == ["100 ms/s 0 -100 ms/s gone Gone"]
    grown = table(dotprof("diff", "--top", 5, *pair), "Grew: cpu by application")
    assert "500 ms/s 550 ms/s +50.0 ms/s +10.0% Main (within noise)" in grown
    assert "Same" not in text
    assert "Not compared, as only one profile has them: exceptions." in text


def test_events_are_under_their_caller(pair):
    text = dotprof("diff", "--type", "alloc_space", "--absolute", *pair)
    assert table(text, "Grew: alloc_space by caller, estimated")[1:] == [
        "10.0 MiB 120.0 MiB +110.0 MiB +1100% string from Log"
    ]


@pytest.mark.parametrize(
    "options, complaint",
    [
        ("--fail-above 10", ""),
        ("--fail-above 9.9%", "cpu per second grew by 10%"),
        ("--fail-above 200 --absolute", "cpu grew by 230%"),
        ("--fail-above 200 --type alloc_space", "grew by 300%"),
        ("--fail-above 0 --focus Same", ""),
        ("--fail-above 0 --focus Gone", ""),
        ("--fail-above 1000 --focus Fresh", "grew from nothing"),
        ("--fail-above 5 --format html", "grew by 10%"),
    ],
)
def test_gate(pair, options, complaint):
    result = attempt(SANITIZED, "diff", *options.split(), *pair)
    assert result.returncode == bool(complaint) and complaint in result.stderr
    assert result.stdout


def test_gate_does_not_pass_by_mistake(pair, tmp_path):
    gate = ["diff", "--fail-above", 5]
    assert "no sample is left by --focus" in refusal(*gate, "--focus", "Slowr", *pair)
    assert "no sample type 'exceptions'" in refusal(*gate, "--type", "exceptions", *pair)
    other = MadeUp(["cpu/seconds"]).save(tmp_path / "other")
    assert "no sample type in common" in refusal(*gate, pair[0], other)
    assert "--fail-above '-5'" in refusal("diff", "--fail-above=-5", *pair, status=2)
    assert "two files" in refusal(*gate, pair[0], status=2)


@pytest.mark.parametrize("type, seconds", [("inuse_space", 10), ("alloc_space", 0)])
def test_levels_and_unknown_lengths_are_not_divided(tmp_path, type, seconds):
    old = MadeUp([f"{type}/bytes"], seconds=seconds).add(["Main"], **{type: 100 << 20})
    new = MadeUp([f"{type}/bytes"], seconds=30).add(["Main"], **{type: 150 << 20})
    text = dotprof("diff", old.save(tmp_path / "old"), new.save(tmp_path / "new"))
    assert table(text, "Totals")[1] == f"100.0 MiB 150.0 MiB +50.0 MiB +50.0% {type}"


def test_folded_and_speedscope_have_both_at_the_longer_length(pair):
    assert dotprof("diff", "--type", "samples", "--format", "folded", *pair).splitlines() == [
        "Shop;Main;Fresh 0 150",
        "Shop;Main;Gone 300 0",
        "Shop;Main;Same 600 600",
        "Shop;Main;Slower 600 900",
    ]
    file = json.loads(dotprof("diff", "--type", "samples", "--format", "speedscope", *pair))
    totals = [(each["name"], sum(each["weights"])) for each in file["profiles"]]
    assert totals == [("samples, old", 1500), ("samples, new", 1650)]


def test_generated_names_match_without_their_numbers(tmp_path):
    def made(n):
        profile = MadeUp().burn([f"lambda_method{n}(Closure, object) [dynamic]"], 500)
        profile.burn([f"Shop.Main() [lambda {n}]", f"Regex{n}_Scan(Runner) [dynamic]"], 500)
        return profile.burn([f"Shop.Sha{n}.Hash()"], 500).save(tmp_path / str(n))

    assert dotprof("diff", "-t", "samples", "-f", "folded", made(1), made(256)).splitlines() == [
        "Shop;Shop.Main() [lambda];Regex_Scan(Runner) [dynamic] 500 500",
        "Shop;Shop.Sha1.Hash() 500 0",
        "Shop;Shop.Sha256.Hash() 0 500",
        "Shop;lambda_method(Closure, object) [dynamic] 500 500",
    ]


def test_noise_is_marked(tmp_path):
    old = MadeUp().burn(["Steady"], 100).burn(["Rare"], 3).burn(["Slower"], 100)
    new = MadeUp().burn(["Steady"], 120).burn(["Slower"], 200)
    paths = old.save(tmp_path / "old"), new.save(tmp_path / "new")
    text, whole = dotprof("diff", *paths), dotprof("diff", "--top", 9, *paths)
    assert "Slower" in text and "Steady" not in text and "Rare" not in text
    assert "Other changes of cpu are within sampling noise" in text
    assert table(whole, "Grew: cpu by function")[1:] == [
        "100 ms/s 200 ms/s +100 ms/s +100.0% Slower",
        "100 ms/s 120 ms/s +20.0 ms/s +20.0% Steady (within noise)",
    ]
    document = json.loads(dotprof("diff", "--json", "--top", 9, *paths))
    grown = [(r["function"], r["new"], r["within_noise"]) for r in document["tables"][0]["rows"]]
    assert grown == [("Slower", 2e8, False), ("Steady", 1.2e8, True)]
    assert document["new"]["findings"][0]["function"] == "Slower"


@pytest.mark.alone
def test_one_build_against_itself(lab):
    paths = []
    for _ in range(2):
        demo = lab.start("dotnet", built("Demo"), env={"DOTNET_TieredCompilation": 0})
        paths.append(lab.capture("-p", demo.pid, "-d", 1.5, "-e", "cpu").path)
        demo.kill()
    text = dotprof("diff", *paths)
    assert "Grew" not in text and "Shrank" not in text and "Totals" in text
