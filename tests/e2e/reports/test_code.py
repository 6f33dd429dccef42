"""Lines in the tables, --list, --json, wrappers, and which code is the application's."""

import json
import os
import shutil

import pytest

import toolchain
from reports import as_json, dotprof, refusal, rows, table
from synthetic_profiles import CORELIB, CPU, MadeUp

SOURCE = "class Cart\n{\n\tint Total()\n\t{\n\t\tSort();\n\t\treturn Größe;\n\t}\n}\n"
SORT = ("System.Array.Sort(int[])", CORELIB)


def total(line, file="/build/src/Shop/Cart.cs"):
    return ("Shop.Cart.Total()", "Shop.dll", file, line)


@pytest.fixture
def shop(tmp_path):
    profile = MadeUp([*CPU, "exceptions/count"], default="cpu")
    profile.burn(["Main()", "Run()", total(6)], 300).burn(["Main()", "Run()", total(5), SORT], 500)
    profile.add(["Main()", total(5), SORT], exceptions=4, type="Late", endpoint="GET /")
    return profile.burn(["Main()", "Run()", "Log()"], 100).save(tmp_path / "shop")


def test_rows_have_lines_and_wrappers_are_one_row(shop):
    text = dotprof("report", shop)
    assert table(text, "CPU by function")[2].endswith("Shop.Cart.Total() Cart.cs:6")
    assert table(text, "CPU by application")[1:] == [
        "8.00 s 88.9% 33.3% Shop.Cart.Total() Cart.cs:5",
        "1.00 s 11.1% 11.1% Log()",
        "Folded, as they mostly call other methods: Run, Main",
    ]
    assert table(text, "Exceptions")[1] == "4 100.0% Late from Shop.Cart.Total() Cart.cs:5"


def test_json(shop, tmp_path):
    document = as_json("--focus", "Total", shop)
    assert document["filter"] == "--focus Total" and document["totals"]["samples"] == 800
    assert (document["start"], document["duration_ns"]) == ("2023-11-14T22:13:20.000Z", 10**10)
    place = {"function": "Shop.Cart.Total()", "file": "/build/src/Shop/Cart.cs", "line": 5}
    assert rows(document, "exceptions") == [
        {"value": 4, "process": "Shop", "pid": 7, "detail": "Late", **place}
    ]
    assert rows(document, "endpoints")[0]["exceptions"] == 4
    assert place.items() <= document["findings"][0].items()
    dotprof("report", "--json", "--focus", "Total", "-o", tmp_path / "out.json", shop)
    assert json.loads((tmp_path / "out.json").read_text()) == document
    assert "cannot be written as html" in refusal("report", "--json", "-o", "a.html", status=2)


def listed(shop, *options, **settings):
    return table(dotprof("report", "--list", "Cart.Total", *options, shop, **settings), "Shop.Cart")


@pytest.mark.parametrize(
    "encoding, end", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_list_with_its_source(shop, tmp_path, encoding, end):
    (tmp_path / "repo/Shop").mkdir(parents=True)
    (tmp_path / "repo/Shop/Cart.cs").write_bytes(SOURCE.replace("\n", end).encode(encoding))
    lines = listed(shop, cwd=tmp_path / "repo")
    assert lines[1:4] == [
        "cpu self exceptions",
        "8.00 s 3.00 s 4 in all",
        "./Shop/Cart.cs, as it is now",
    ]
    assert lines[6:9] == [". . . 4 {", "5.00 s . 4 5 Sort();", "3.00 s 3.00 s . 6 return Größe;"]
    assert listed(shop, "--source-path", tmp_path / "repo")[4:] == lines[4:]


def test_list_without_its_source(shop, tmp_path):
    assert listed(shop, cwd=tmp_path)[4:] == ["5.00 s . 4 5", "3.00 s 3.00 s . 6"]
    (tmp_path / "Cart.cs").write_text("class Cart {}\n")
    assert "not the version that was built" in listed(shop, cwd=tmp_path)[3]
    [method] = as_json("--list", "Total", "--type", "exceptions", shop)["methods"]
    assert [(each["line"], each["exceptions"]) for each in method["lines"]] == [(5, 4)]
    assert "no line is known" in dotprof("report", "--list", "Log", shop)
    assert "no method with a sample matches" in refusal("report", "--list", "Nothing", shop)


def test_list_reads_only_source_files(tmp_path):
    (tmp_path / "secret").write_text("password\n")
    os.mkfifo(tmp_path / "pipe.cs")
    for name in ("secret", "pipe.cs"):
        path = MadeUp().burn([total(1, str(tmp_path / name))], 1).save(tmp_path / "p")
        assert "is not here" in listed(path)[3]


def test_long_names_are_short_in_a_pipe(tmp_path):
    generic = "Shop.Store<" + ", ".join(["Shop.Keys.VeryLongKey<Shop.Größe>"] * 150) + ">.Read()"
    path = MadeUp().burn([generic], 900).burn(["é" * 3000], 100).save(tmp_path / "p")
    text = dotprof("report", path)
    assert "Shop.Store<..>.Read()" in text and max(map(len, text.splitlines())) <= 200
    assert rows(as_json(path), "functions_by_self")[0]["function"] == generic


def test_pinned_objects_small_tables_and_small_notes(tmp_path):
    types = ["loh_space/bytes", "delay/nanoseconds", *(f"other{i}/count" for i in range(6))]
    profile = MadeUp([*CPU, *types]).burn(["Main()"], 5000).add(["Main()"], delay=1000)
    profile.add(["Main()"], loh_space=2 << 20, heap="poh", type="byte[]")
    note = "Shop (pid 7): {} [jit] frames have no names: it exited [jit-unnamed]".format
    path = profile.comment(note(1)).comment(note(600)).save(tmp_path / "p")
    text, whole = dotprof("report", path), dotprof("report", "--top", 9, path)
    assert table(text, "Pinned")[1].endswith("byte[] from Main()") and "\nLarge" not in text
    assert "without --top: lock waits (1.00 us)." in text and "\nLock waits" not in text
    assert note(600) in text and note(1) not in text
    assert note(1) in whole and "\nLock waits" in whole


def own_methods(*arguments):
    return [row["function"] for row in rows(as_json(*arguments), "application_methods")]


def test_evidence_overrules_names_and_app_overrules_both(tmp_path):
    engine = ("System.Management.Automation.Run()", "System.Management.Automation.dll")
    profile = MadeUp().burn([engine, ("SQLitePCL.raw.step()", "SQLitePCLRaw.core.dll")], 9)
    assert own_methods(profile.save(tmp_path / "old")) == ["SQLitePCL.raw.step()"]
    owners = {"application": [engine[1]], "libraries": ["SQLitePCLRaw.core.dll"], "prefixes": []}
    path = profile.comment(f"# assemblies {json.dumps(owners)}").save(tmp_path / "p")
    assert own_methods(path) == [engine[0]]
    for prefix in ["SQLitePCLRaw", "sqlitepcl.*", "bin/SQLitePCLRaw.core.dll", "Other, SQLite"]:
        assert own_methods("--app", prefix, path) == ["SQLitePCL.raw.step()"]
    assert "starts as --app says" in refusal("report", "--app", "Shpo", path)


@pytest.mark.parametrize(
    "kept, application",
    [("deps.json", ["Shop.dll"]), ("pdb", ["Shop.dll"]), ("package", []), ("nothing", [])],
)
def test_evidence_in_a_capture(lab, kept, application):
    folder = shutil.copytree(toolchain.built("Shop").parent, lab.directory / "app")
    deps = folder / "Shop.deps.json"
    text = deps.read_text().replace('"project"', '"package"' if kept == "package" else '"project"')
    deps.write_text(text, encoding="utf-8-sig", newline="\r\n")
    if kept in ("pdb", "nothing"):
        deps.unlink()
    if kept in ("deps.json", "nothing"):
        (folder / "Shop.pdb").unlink()
    app = lab.app(toolchain.host(10), folder / "Shop.dll")
    capture = lab.record_job(app, "Collect 2 0", "-e", "gc", "--app", "System.GC")
    owners = capture.profile.assemblies
    assert owners["application"] == application and CORELIB in owners["libraries"]
    assert ("Shop.dll" in owners["libraries"]) == (kept == "package")
    assert rows(as_json(capture.path), "induced_gcs")[0]["function"].startswith("System.GC.")
