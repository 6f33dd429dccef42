"""Processes whose perf map the test writes."""

from pathlib import Path

import toolchain
from lab import OWN_NAMESPACE

LOGS_ONLY = ["--names", "perfmap,jitdump", "-F", 499]


def shop_with_own_tmp(lab, **settings):
    """As pid 1, with the test's directory for /tmp. It runs from copies: we may be under /tmp."""
    toolchain.run("cp", "-r", toolchain.host(10).parent, lab.directory / "runtime")
    toolchain.run("cp", "-r", toolchain.built("Shop").parent, lab.directory / "shop")
    script = """mount --bind "$TMPDIR" /tmp && cd / && export TMPDIR=/tmp
        exec /tmp/runtime/dotnet /tmp/shop/Shop.dll"""
    app = lab.app(*OWN_NAMESPACE, "sh", "-c", script, PerfMapJitDumpPath="/tmp", **settings)
    app.pid = int(Path(f"/proc/{app.pid}/task/{app.pid}/children").read_text())
    return app


def left_map_capture(lab, prepare):
    """With a map that names every JIT address, as `prepare` leaves it."""
    app = shop_with_own_tmp(lab)
    app.do("Burn 0.1")
    rows = ["a line that is no row\n"]
    for line in Path(f"/proc/{app.pid}/maps").read_text().splitlines():
        if "r-xs" in line:
            start, end = (int(word, 16) for word in line.split()[0].split("-"))
            rows.append(f"{start:x} {end - start:x} Planted\n")
    path = lab.directory / "perf-1.map"
    path.write_text("".join(rows))
    prepare(path)
    return lab.record_job(app, "Burn 0.5", *LOGS_ONLY)
