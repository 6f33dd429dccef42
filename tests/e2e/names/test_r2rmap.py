"""ReadyToRun code, named from the maps that crossgen2 writes."""

import random
import shutil

import pytest

import matrix
import toolchain
from shop import HEAVY, LIGHT


def record(lab, directory, *options, major=10):
    """With no tiered compilation, precompiled code is never replaced."""
    app = lab.app(toolchain.host(major), directory / "Shop.dll", TieredCompilation=0)
    return lab.record_job(app, "Burn 1", "-F", 499, "--names", "r2rmap", *options)


def assert_named(capture):
    assert capture.profile.under(HEAVY) == pytest.approx(0.75, abs=0.1)
    assert capture.profile.under(LIGHT) == pytest.approx(0.25, abs=0.1)
    assert not capture.notes("file-refused")


def assert_refused(capture, path, reason):
    assert capture.profile.under("[Shop.dll]") > 0.9
    assert not any(name.startswith("Shop.") for name in capture.profile.names())
    assert reason in capture.notes("file-refused", text=str(path))[0]


def compile_shop(directory, major, *options, image="Shop.dll"):
    directory.mkdir()
    shop = toolchain.built("Shop")
    shutil.copy(shop.with_suffix(".runtimeconfig.json"), directory)
    toolchain.crossgen(major, shop, "-o", directory / image, "--perfmap", *options)
    return directory


@pytest.fixture
def published(lab):
    source = toolchain.published(
        "ready",
        "PublishReadyToRun=true",
        "PublishReadyToRunEmitSymbols=true",
        "SelfContained=false",
    )
    return shutil.copytree(source, lab.directory / "app")


def test_published_with_symbols(lab, published):
    capture = record(lab, published)
    assert_named(capture)
    frame = next(frame for frame in capture.profile.frames() if frame.name == LIGHT)
    assert f" {frame.system_name}\n" in (published / "Shop.ni.r2rmap").read_text()


def test_symbol_path(lab, published):
    (lab.directory / "symbols").mkdir()
    shutil.move(published / "Shop.ni.r2rmap", lab.directory / "symbols")
    assert record(lab, published).profile.under("[Shop.dll]") > 0.9
    assert_named(record(lab, published, "--symbol-path", "/", "--symbol-path", "symbols"))


@matrix.turns(
    [6, 8, 11, 10],
    "version, shape",
    {
        f"{shape}-{version}": (version, shape)
        for version in (1, 0)
        for shape in ("single", "composite")
    },
)
def test_versions_and_shapes(lab, major, version, shape):
    options = ["-O", f"--perfmap-format-version:{version}"] + ["--composite"] * (
        shape == "composite"
    )
    image = "Shop.r2r.dll" if shape == "composite" else "Shop.dll"
    directory = compile_shop(lab.directory / "app", major, *options, image=image)
    assert len(list(directory.glob("*.r2rmap" if version else "*}.map"))) == 1
    assert_named(record(lab, directory, major=major))


def test_map_as_an_editor_saves_it(lab, published):
    path = published / "Shop.ni.r2rmap"
    rows = [line.split(" ", 2) for line in path.read_text().splitlines()]
    random.Random(1).shuffle(rows)
    lines = [f"{rva.lower()} {size.lower()} {name}\r\n\r\n" for rva, size, name in rows]
    path.write_bytes("".join(lines).strip().encode("utf-8-sig"))
    assert_named(record(lab, published))


def test_map_of_other_source(lab, published):
    other = compile_shop(lab.directory / "other", 10, "-O", "--perfmap-format-version:1")
    path = shutil.copy(other / "Shop.ni.r2rmap", published)
    assert_refused(record(lab, published), path, "for another build: its signature is")


def test_map_of_other_compiler_options(lab):
    """The signature is the same."""
    ours = compile_shop(lab.directory / "app", 10, "-O", "--perfmap-format-version:1")
    other = compile_shop(lab.directory / "other", 10, "--Od", "--perfmap-format-version:1")
    path = shutil.copy(other / "Shop.ni.r2rmap", ours)
    assert_refused(record(lab, ours), path, "for another build: the image has no method")


def test_corrupt_map(lab, published):
    path = published / "Shop.ni.r2rmap"
    path.write_text(path.read_text().replace("\n", "\n<html>\n", 1))
    assert_refused(record(lab, published), path, "line 2 is not")
