"""Names, lines and GC probes in every way that an application is deployed."""

import shutil

import pytest

import matrix
import toolchain
from shop import DEPLOYMENTS, assert_shapes_are_named, record
from source_lines import assert_lines


# A composite of the whole framework takes minutes to compile, and each of the others 20 seconds.
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * name.endswith(("composite", "-6", "-8")))
        for name in DEPLOYMENTS
    ],
)
def test_published(lab, name):
    program = toolchain.published(name, *DEPLOYMENTS[name]) / "Shop"
    app = lab.app(program, ROOT=toolchain.dotnet_root())
    capture = record(lab, app, "ShowShapes", "Collect 7 0", options=["-e", "gc"])
    assert_shapes_are_named(capture)
    assert_lines(capture.profile)
    assert capture.profile.by("induced_gcs", lambda s: s.nearest("Shop.")) == {
        "Shop.Memory.TrimCache(int)": 7
    }


def precompile(lab, major, *options, image="Shop.dll"):
    directory = shutil.copytree(toolchain.built("Shop").parent, lab.directory / "app")
    (directory / "Shop.deps.json").unlink()  # so that it may load any assembly next to it
    toolchain.crossgen(major, toolchain.built("Shop"), "-O", "-o", directory / image, *options)
    return directory / "Shop.dll"


@matrix.runtimes([6, 8, 9, 10, 11], in_ci=[6, 10, 11])
@pytest.mark.parametrize("shape", ["single", "composite"])
def test_ready_to_run(lab, major, shape):
    options = ["--composite", toolchain.built("Plugin")] if shape == "composite" else []
    shop = precompile(lab, major, *options, image="All.r2r.dll" if options else "Shop.dll")
    app = lab.app(toolchain.host(major), shop, TieredCompilation=0)
    capture = record(lab, app, "ShowShapes")
    assert_shapes_are_named(capture)
    assert_lines(capture.profile)
    from_images = record(lab, app, "ShowShapes", options=["--names", "image"]).profile.frames()
    assert {("Shop.Shapes.Plain()", "Shop.dll"), ("Shop.Shapes.Funclets()", "Shop.dll")} <= {
        (f.name, f.mapping) for f in from_images
    }


@pytest.mark.parametrize("major", [6, 10])
@pytest.mark.parametrize("is_precompiled", [False, True])
@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_file_changes_while_it_runs(lab, major, is_precompiled, fate):
    shop = (
        precompile(lab, major)
        if is_precompiled
        else shutil.copytree(toolchain.built("Shop").parent, lab.directory / "app") / "Shop.dll"
    )
    app = lab.app(toolchain.host(major), shop)
    shop.unlink()
    if fate == "replaced":
        shutil.copy(toolchain.built("Plugin"), shop)
    assert_shapes_are_named(record(lab, app, "ShowShapes"))


def test_corrupt_image_costs_only_its_own_names(lab):
    shop = precompile(lab, 10)
    app = lab.app(toolchain.host(10), shop, TieredCompilation=0)
    app.do("Burn 0.1")
    with open(shop, "r+b") as image:  # the runtime has no more use for this
        image.seek(image.read().index(b"RTR\0"))
        image.write(b"????")
    capture = record(lab, app, "Burn 0.5")
    assert capture.profile.under("[Shop.dll]") > 0.9
    assert capture.profile.share(lambda sample: sample.nearest("System.Reflection.")) > 0.9
    assert "corrupt" in capture.notes("image-unnamed", text=str(shop))[0]
