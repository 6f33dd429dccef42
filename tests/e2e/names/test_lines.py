"""Source lines, and the places that PDBs and r2rmaps come from."""

import hashlib
import os
import re
import shutil
import socket
import uuid

import pytest

import matrix
import toolchain
from go_pprof import pprof
from shop import record
from source_lines import assert_lines, marked, places_of, put, symbol_server
from toolchain import RUNTIMES, WORKLOADS


@matrix.turns(RUNTIMES, "is_tiered", {"optimized": [0], "tiered": [1]})
def test_jitted_lines(lab, major, is_tiered):
    profile = record(lab, lab.shop(major, TieredCompilation=is_tiered), "ShowShapes").profile
    assert_lines(profile)
    # A Tier-0 loop's debug information follows its patchpoints'.
    source = (WORKLOADS / "Shop/Shapes.cs").read_text().splitlines()
    assert {source[line - 1].strip() for _, line in places_of(profile, "Shop.Clock.Pass()")} == {
        "Cpu.Spin(2_000_000);"
    }


@matrix.turns([8, 9, 10, 11], "is_tiered", {"tiered": [1], "optimized": [0]})
def test_lines_of_arrays(lab, major, is_tiered):
    app = lab.shop(major, TieredCompilation=is_tiered)
    profile = lab.record_job(app, "MakeArrays", "-e", "loh").profile
    lines = {
        sample.labels["type"]: next((f.file, f.line) for f in sample.frames if f.is_managed)
        for sample in profile.samples
        if sample.nearest("Shop.Arrays.")
    }
    types = "byte int long short char double uint ulong".split()
    assert lines == {f"{type}[]": marked(type, "Shop/Arrays.cs") for type in types}


def test_pprof_lists_the_source(lab):
    capture = record(lab, lab.shop(), "ShowShapes")
    assert re.search(
        r"\d+\.?\d*ms +\d+: +Clock.Pass\(\); // at: second",
        pprof("-list", "Shapes.Plain", capture.path),
    )


def test_embedded_pdb_of_an_assembly_from_bytes(lab):
    profile = record(lab, lab.shop(), f"LoadBytes {toolchain.built('Plugin')}").profile
    assert places_of(profile, "Plugin.Entry.Alpha(System.Func<int>)") == {
        marked("plugin", "Plugin/Entry.cs")
    }


@pytest.mark.parametrize("project", ["Shop", "Web"])
def test_every_sequence_point(project):
    pdb = toolchain.built(project).with_suffix(".pdb")
    expected = toolchain.run("dotnet", toolchain.built("SequencePoints"), pdb)
    assert expected.count("\n") > 15
    assert (
        toolchain.run(toolchain.ROOT / "build/tools/pdb_lines", pdb, input=expected, stdin=None)
        == expected
    )


@pytest.fixture
def shop(lab):
    """Running, with its PDB taken away."""
    directory = shutil.copytree(toolchain.built("Shop").parent, lab.directory / "app")
    app = lab.app(toolchain.host(10), directory / "Shop.dll")
    app.pdb = (directory / "Shop.pdb").read_bytes()
    (directory / "Shop.pdb").unlink()
    guid = re.search(b"RSDS(.{16})", (directory / "Shop.dll").read_bytes(), re.S)[1]
    app.key = f"shop.pdb/{uuid.UUID(bytes_le=guid).hex}FFFFFFFF/shop.pdb"
    return app


def assert_names_without_lines(capture):
    assert places_of(capture.profile, "Shop.Shapes.Plain()") == {("", 0)}


@pytest.mark.parametrize("layout", ["flat", "store", "symstore"])
def test_pdb_on_the_symbol_path(lab, shop, layout):
    place = {
        "flat": "Shop.pdb",
        "store": shop.key,
        "symstore": shop.key.upper().replace("SHOP.PDB", "Shop.pdb"),
    }
    put(lab.directory / "symbols" / place[layout], shop.pdb)
    assert_lines(record(lab, shop, "ShowShapes", options=["--symbol-path", "symbols"]).profile)


@pytest.mark.parametrize("fault, reason", [("cut", "cut, corrupt"), ("other", "another build")])
def test_bad_pdb_costs_only_its_lines(lab, shop, fault, reason):
    other = toolchain.built("Web").with_suffix(".pdb").read_bytes()
    put(lab.directory / "app/Shop.pdb", shop.pdb[: len(shop.pdb) // 2] if fault == "cut" else other)
    capture = record(lab, shop, "ShowShapes")
    assert_names_without_lines(capture)
    assert reason in capture.notes("file-refused", text=f"{lab.directory}/app/Shop.pdb")[0]


def test_pdb_over_the_limit_costs_only_its_lines(lab, shop):
    path = lab.directory / "app/Shop.pdb"
    put(path, shop.pdb)
    with open(path, "r+b") as file:
        os.posix_fallocate(file.fileno(), 0, (512 << 20) + 1)
    capture = record(lab, shop, "ShowShapes")
    path.unlink()
    assert_names_without_lines(capture)
    assert "over 512 MiB" in capture.notes("file-refused", text=str(path))[0]


@pytest.mark.parametrize("is_precompiled", [False, True])
def test_pdb_that_only_the_second_process_has(lab, is_precompiled):
    """Both have the same file mapped, through hard links."""
    bare = shutil.copytree(toolchain.built("Shop").parent, lab.directory / "bare")
    if is_precompiled:
        toolchain.crossgen(10, toolchain.built("Shop"), "-O", "-o", bare / "Shop.dll")
    whole = shutil.copytree(bare, lab.directory / "whole", copy_function=os.link)
    (bare / "Shop.pdb").unlink()
    first, second = (lab.app(toolchain.host(10), each / "Shop.dll") for each in (bare, whole))
    with lab.recording("-p", f"{first.pid},{second.pid}", "-F", 999, "-e", "cpu") as capture:
        first.do("ShowShapes")
        second.do("ShowShapes")
    lines = {
        frame.line
        for sample in capture.profile.samples
        if sample.labels["pid"] == second.pid and "Shop.Cpu.Spin(int)" in sample.stack
        for frame in sample.frames
        if frame.name == "Shop.Shapes.Plain()"
    }
    assert lines == {marked(mark)[1] for mark in ("first", "second")}


def test_symbol_server_and_its_cache(lab, shop):
    put(lab.directory / "served" / shop.key, shop.pdb)
    with symbol_server(lab.directory / "served") as (url, requests):
        options = ["--symbol-path", url, "--symbol-cache", "cache"]
        assert_lines(record(lab, shop, "ShowShapes", options=options).profile)
        checksum = bytes.fromhex(requests[f"/{shop.key}"]["SymbolChecksum"].removeprefix("SHA256:"))
        assert len(checksum) == hashlib.sha256().digest_size
        assert checksum in (lab.directory / "app/Shop.dll").read_bytes()
        requests.clear()
        assert_lines(record(lab, shop, "ShowShapes", options=options).profile)
        assert f"/{shop.key}" not in requests


def test_bad_download_is_not_cached(lab, shop):
    put(lab.directory / "served" / shop.key, b"<html>Please sign in</html>")
    with symbol_server(lab.directory / "served") as (url, _):
        capture = record(
            lab, shop, "ShowShapes", options=["--symbol-path", url, "--symbol-cache", "cache"]
        )
    assert_names_without_lines(capture)
    assert capture.notes("file-refused", text=shop.key)
    assert not list((lab.directory / "cache").iterdir())


def test_silent_server_is_waited_for_once(lab, shop):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        host = f"127.0.0.1:{silent.getsockname()[1]}"
        options = ["--symbol-path", f"http://me:secret@{host}/token", "--symbol-cache", "cache"]
        capture = record(lab, shop, "ShowShapes", options=[*options, "--symbol-wait", "1m"])
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()
    assert_names_without_lines(capture)
    assert capture.notes("symbol-server", text=f"{host}:")
    assert "secret" not in "".join(capture.profile.strings)


def test_r2rmap_from_a_server(lab):
    directory = shutil.copytree(toolchain.built("Shop").parent, lab.directory / "app")
    toolchain.crossgen(
        10,
        toolchain.built("Shop"),
        "-O",
        "-o",
        directory / "Shop.dll",
        "--perfmap",
        "--perfmap-format-version:1",
    )
    text = (directory / "Shop.ni.r2rmap").read_bytes()
    (directory / "Shop.ni.r2rmap").unlink()
    signature = text.split()[2].decode().lower()
    put(lab.directory / f"served/shop.ni.r2rmap/r2rmap-v1-{signature}/shop.ni.r2rmap", text)
    app = lab.app(toolchain.host(10), directory / "Shop.dll")
    with symbol_server(lab.directory / "served") as (url, _):
        options = ["--names", "r2rmap", "--symbol-path", url, "--symbol-cache", "cache"]
        assert (
            "Shop.Shapes.Plain()" in record(lab, app, "ShowShapes", options=options).profile.names()
        )
