"""Programs that are not ours: the tables lead to real work, and not to the methods around it."""

import socket

import pytest

import toolchain
from real_programs import start_garnet
from reports import as_json, rows

GROWING_ARRAY = """
$clock = [Diagnostics.Stopwatch]::StartNew()
while ($clock.Elapsed.TotalSeconds -lt 8) { $all = @(); 1..9000 | ForEach-Object { $all += $_ } }
"""


def methods(document):
    """Those that have rows, and those that are folded."""
    found = rows(document, "application_methods")
    return ([r["function"] for r in found if ("kind" in r) == is_folded] for is_folded in (0, 1))


@pytest.mark.slow
def test_dotnet_build(lab):
    project = toolchain.WORKLOADS / "Shop"
    options = ["--artifacts-path", lab.directory / "out", "--disable-build-servers", "-v", "q"]
    capture = lab.capture("--", "dotnet", "build", project, *options)
    shown, folded = methods(as_json("--top", 100, capture.path))
    assert any(name.startswith("Microsoft.CodeAnalysis.") for name in shown[:5]), capture.summary
    assert any(".Main(" in name for name in folded) and not any(".Main(" in n for n in shown[:5])
    assert max(len(line) for line in capture.summary.splitlines()) < 400


@pytest.mark.slow
@pytest.mark.alone  # its loop goes by the clock, so under load its start is the larger part
def test_powershell(lab):
    (lab.directory / "grow.ps1").write_text(GROWING_ARRAY)
    pwsh = toolchain.package("PowerShell", "7.6.10") / "tools/net10.0/any/unix/pwsh.dll"
    quiet = {
        "POWERSHELL_TELEMETRY_OPTOUT": 1,
        "POWERSHELL_UPDATECHECK": "Off",
        "HOME": lab.directory,
    }
    capture = lab.capture("--", "dotnet", pwsh, "-NoProfile", "-File", "grow.ps1", env=quiet)
    document = as_json(capture.path)
    shown, _ = methods(document)
    assert shown[0].startswith("System.Management.Automation.ArrayOps.AddObject"), capture.summary
    assert document["findings"][0]["function"] == shown[0], capture.summary


@pytest.mark.slow
def test_garnet(lab):
    server, port = start_garnet(lab)
    client = socket.create_connection(("127.0.0.1", port))
    # With one member in each command, their dispatch is a tenth of the work, and earns a row.
    members = [word for i in range(2000) for word in (i * 7 % 1000, f"m{i}")]
    commands = [("ZADD", "z", *members[i : i + 100]) for i in range(0, 4000, 100)] + [("PING",)]
    batch = "".join(
        f"*{len(words)}\r\n" + "".join(f"${len(str(w))}\r\n{w}\r\n" for w in words)
        for words in commands
    ).encode()
    with client, lab.recording("-p", server.pid) as capture:
        for _ in range(3000):
            client.sendall(batch)
            while not client.recv(1 << 20).endswith(b"PONG\r\n"):
                pass
    shown, folded = methods(as_json(capture.path))
    assert ".SortedSetAdd" in shown[0], capture.summary
    assert any("TryConsumeMessages" in name or "HandleReceive" in name for name in folded)
