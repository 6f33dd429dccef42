"""Root file systems of Debian 13, for a chroot or a guest."""

import shutil

from toolchain import BUILT, attempt, make_once, unavailable


def debian_13(name, *packages):
    """The least that runs, with these packages. It is shared: copy it before you change it."""
    root = BUILT / f"debian-13-{name}"

    def bootstrap():
        shutil.rmtree(root, ignore_errors=True)
        options = ["--variant=minbase", *[f"--include={','.join(packages)}"] * bool(packages)]
        result = attempt(
            "unshare", "--mount", "debootstrap", *options, "trixie", root, timeout=1800
        )
        if result.returncode:
            unavailable(f"Debian 13 cannot be had: {result.stdout[-500:]}{result.stderr}")
        for package in root.glob("var/cache/apt/archives/*.deb"):
            package.unlink()

    return make_once(root, bootstrap, *packages)
