"""The one binary on Debian's stock kernels, capturing a whole machine."""

import io
import tarfile
from pathlib import Path

import pytest

import toolchain
from guest import Guest
from pprof import Profile


@pytest.mark.parametrize("series", ["6.1", pytest.param("6.12", marks=pytest.mark.slow)])
def test_whole_guest(lab, series):
    guest = Guest(lab.directory)
    guest.add(toolchain.RELEASE, "dotprof")
    guest.add(toolchain.native(), "spin")
    guest.add(toolchain.host(10).parent, "dotnet")
    guest.add(toolchain.built("Shop").parent, "shop")
    guest.add_libraries_of(
        toolchain.RELEASE, toolchain.host(10), toolchain.framework(10) / "libcoreclr.so"
    )
    console, result = guest.boot(series, Path(__file__).with_name("guest_init.sh"))
    assert console.count("dotprof: wrote") == 2, console
    with tarfile.open(fileobj=io.BytesIO(result)) as files:
        host, cgroup = (
            Profile(files.extractfile(f"{name}.pb.gz").read()) for name in ("host", "cgroup")
        )

    assert host.by("induced_gcs", lambda s: s.nearest("Shop.")) == {
        "Shop.Memory.TrimCache(int)": 12
    }
    assert (
        host.by("alloc_objects", lambda s: (s.labels["type"], s.labels["heap"]))["byte[]", "loh"]
        == 3
    )
    assert host.total("samples", lambda s: "burn" in s.stack and s.stack[-1] == "_start") > 100
    assert host.total("samples", lambda s: "vfs_read" in s.stack and "read_zeros" in s.stack) > 50
    assert not host.total("samples", lambda s: "do_idle" in s.stack)

    assert cgroup.under("compare") > 0.9
    assert len({sample.labels["pid"] for sample in cgroup.samples}) == 1
