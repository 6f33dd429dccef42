"""`dotprof symbols`, against the maps that crossgen2 writes."""

import random
import re
import shutil

import pytest

import matrix
import toolchain
from runtime_names import trailing_arguments
from toolchain import RELEASE, SANITIZED, attempt, run


def rows_of(text):
    return {
        int(rva, 16): (int(size, 16), name)
        for rva, size, name in (line.split(" ", 2) for line in text.splitlines())
    }


def as_crossgen_spells(name):
    """It leaves out a generic method's own type arguments, and escapes nothing."""
    parts = re.fullmatch(r"(.*?::.+?)(\(.*\))", name)
    return re.sub(r"\\(.)", r"\1", trailing_arguments(parts[1])[0] + parts[2]) if parts else name


def compile_libraries(lab, major, names, *options):
    inputs = [toolchain.framework(major) / f"{name}.dll" for name in names]
    image = lab.directory / ("All.r2r.dll" if "--composite" in options else inputs[0].name)
    toolchain.crossgen(
        major, *inputs, "-O", "-o", image, "--perfmap", "--perfmap-format-version:1", *options
    )
    return image, rows_of(image.with_suffix(".ni.r2rmap").read_text())


def assert_agrees(image, theirs):
    ours = {
        rva: (size, as_crossgen_spells(name))
        for rva, (size, name) in rows_of(run(SANITIZED, "symbols", image)).items()
    }

    def agrees(row, size, name):
        """A method's row in crossgen's map also covers the constants that follow its code."""
        return row and row[1] == name and 0 <= size - row[0] < 32

    wrong = [
        f"{rva:X}: {row} is not {ours.get(rva)}"
        for rva, row in theirs.items()
        if not agrees(ours.get(rva), *row)
    ]
    assert not wrong, f"{len(wrong)} of {len(theirs)}\n" + "\n".join(wrong[:10])
    assert len(theirs) > 500
    return ours


@matrix.turns(
    [6, 8, 9, 10, 11],
    "names, options",
    {
        "linq": (["System.Linq"], []),
        "json": (["System.Text.Json"], []),
        "composite": (
            ["System.Linq", "System.Collections", "System.Net.Primitives"],
            ["--composite"],
        ),
    },
)
def test_every_row_of_crossgens_map(lab, major, names, options):
    assert_agrees(*compile_libraries(lab, major, names, *options))


@pytest.mark.slow
def test_core_library(lab):
    image, theirs = compile_libraries(lab, 10, ["System.Private.CoreLib"])
    assert assert_agrees(image, theirs).keys() == theirs.keys()


def test_hot_and_cold_parts(lab):
    image, theirs = compile_libraries(lab, 10, ["System.Text.Json"], "--hot-cold-splitting")
    names = [name for _, name in assert_agrees(image, theirs).values()]
    assert len(names) - len(set(names)) > 100, "few methods were split"


def test_arm64(lab):
    assert_agrees(*compile_libraries(lab, 10, ["System.Linq"], "--targetarch:arm64"))


def test_version_bubble_needs_its_other_assemblies(lab):
    collections = toolchain.framework(10) / "System.Private.CoreLib.dll"
    image, theirs = compile_libraries(
        lab, 10, ["System.Linq"], "--inputbubble", f"--inputbubbleref:{collections}"
    )
    alone = attempt(SANITIZED, "symbols", image)
    assert alone.returncode == 1
    assert "put the build of System.Private.CoreLib.dll" in alone.stderr
    shutil.copy(collections, lab.directory)
    assert_agrees(image, theirs)


@pytest.mark.parametrize("inputs", [["System.Linq"], ["System.Linq", "System.Collections"]])
def test_signature_is_computed_when_the_image_has_none(lab, inputs):
    options = ["--composite"] * (len(inputs) > 1)
    image, theirs = compile_libraries(lab, 10, inputs, *options)
    assert b"R2RM" in image.read_bytes()
    image.write_bytes(image.read_bytes().replace(b"R2RM", b"none"))
    assert_agrees(image, theirs)


def test_its_map_names_frames(lab):
    directory = shutil.copytree(toolchain.built("Shop").parent, lab.directory / "app")
    toolchain.crossgen(10, toolchain.built("Shop"), "-O", "-o", directory / "Shop.dll")
    (directory / "Shop.ni.r2rmap").write_text(run(RELEASE, "symbols", directory / "Shop.dll"))
    app = lab.app(toolchain.host(10), directory / "Shop.dll")
    names = lab.record_job(app, "ShowShapes", "--names", "r2rmap", "-F", 999).profile.names()
    assert "Shop.Shapes.Identity<__Canon>(__Canon)" in names


@pytest.mark.slow
def test_every_dll_of_the_sdk_and_the_runtimes():
    roots = [toolchain.dotnet_root(), *map(toolchain.framework, toolchain.RUNTIMES)]
    results = {
        path: attempt(RELEASE, "symbols", path) for root in roots for path in root.rglob("*.dll")
    }
    assert [result.stderr for result in results.values() if result.returncode] == []
    assert sum(result.stdout.count("\n") for result in results.values()) > 1_000_000


def test_damaged_images(lab):
    whole = (toolchain.framework(10) / "System.Linq.dll").read_bytes()
    generator, path, statuses = random.Random(1), lab.directory / "damaged.dll", set()
    for round in range(150):
        data = bytearray(whole[: generator.randrange(len(whole))] if round < 20 else whole)
        for _ in range(0 if round < 20 else 300):
            data[generator.randrange(len(data))] = generator.randrange(256)
        path.write_bytes(data)
        result = attempt(SANITIZED, "symbols", path)
        assert re.fullmatch("(dotprof: [^\n]+\n)?", result.stderr), result.stderr
        assert result.returncode == 1 or round >= 20
        statuses.add(result.returncode)
    assert statuses <= {0, 1}


@pytest.mark.parametrize(
    "arguments, status, text",
    [
        ([], 2, "one file"),
        (["nowhere.dll"], 1, "No such file"),
        (["/bin/sh"], 1, "not a PE image"),
        (["/"], 1, "not a regular file"),
    ],
)
def test_bad_arguments(arguments, status, text):
    result = attempt(SANITIZED, "symbols", *arguments)
    assert (result.returncode, result.stdout) == (status, "")
    assert text in result.stderr


def test_image_without_code():
    result = attempt(SANITIZED, "symbols", toolchain.built("Shop"))
    assert (result.returncode, result.stdout) == (0, "")
    assert "no precompiled methods" in result.stderr
