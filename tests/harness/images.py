"""Container images, made from this machine's files."""

import os
import shutil

import toolchain
from lab import Lab
from node import MAKE, Node, add_libraries
from toolchain import RELEASE, run


def link_tree(source, target):
    def link(source, target):
        try:
            os.link(source, target)
        except OSError:
            shutil.copy(source, target)

    shutil.copytree(source, target, copy_function=link)


def lay_out(root, dotnet, version, program, *frameworks):
    """Whatever its true version, a framework is at the path of this one."""
    link_tree(dotnet / "host", root / "dotnet/host")
    shutil.copy(toolchain.dotnet_root() / "dotnet", root / "dotnet")
    for source in frameworks:
        link_tree(source, root / "dotnet/shared" / source.parent.name / version)
    link_tree(program.parent, root / "app")
    add_libraries(root, root / "dotnet/dotnet", frameworks[0] / "libcoreclr.so")
    return root


def lay_out_orders(root):
    """With the SDK's runtime. Returns the version too."""
    sdk = toolchain.dotnet_root()
    shared = [max(sdk.glob(f"shared/Microsoft.{n}.App/*")) for n in ("NETCore", "AspNetCore")]
    return lay_out(root, sdk, shared[0].name, toolchain.built("Orders"), *shared), shared[0].name


def save_images(directory):
    """The archives of dotprof's image, of the manifests' `shop`, and of a pod's first process."""
    lab = Lab(toolchain.fresh_directory(directory.parent / "builder"))
    shop = lay_out_orders(lab.directory / "shop")[0]
    (shop / "tmp").mkdir()
    (shop / "tmp").chmod(0o1777)
    pause = toolchain.fresh_directory(lab.directory / "pause")
    shutil.copy(shutil.which("catatonit"), pause)
    names = {"shop": "shop:1.0", "pause": "pause:1.0"}
    names["dotprof"] = run(RELEASE, "--version").strip().replace(" ", ":")
    with Node(lab) as node:
        run(*node.inside, *MAKE, "image")
        node.build(names["shop"], shop, "--user=1654", '--cmd=["/dotnet/dotnet","/app/Orders.dll"]')
        node.build(names["pause"], pause, '--cmd=["/catatonit","-P"]')
        for file, name in names.items():
            archive = f"docker-archive:{directory}/{file}.tar:localhost/{name}"
            run(*node.inside, "buildah", "push", "-q", f"localhost/{name}", archive)
    shutil.rmtree(lab.directory)
    return directory
