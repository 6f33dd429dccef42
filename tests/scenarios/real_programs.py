"""Compilers of the SDK and a web service, as loads."""

import socket
import subprocess

import toolchain
from lab import read_line, wait_until
from machine import free_port


def start_web(lab, **settings):
    env = {f"DOTNET_{name}": value for name, value in settings.items()}
    service = lab.start("dotnet", toolchain.built("Web"), env=env)
    return service, read_line(service.stdout).split()


def start_garnet(lab, **options):
    port = free_port()
    settings = ["--bind", "127.0.0.1", "--port", port, "-m", "64m", "-i", "16m", "-p", "4m"]
    garnet = toolchain.package("garnet-server", "2.2.13") / "tools/net10.0/any/GarnetServer.dll"
    server = lab.start("dotnet", garnet, *settings, stdout=subprocess.DEVNULL, **options)
    with socket.socket() as client:
        wait_until(lambda: client.connect_ex(("127.0.0.1", port)) == 0)
    return server, port


def compiler_command(lab, language):
    references = next((toolchain.package("Microsoft.NETCore.App.Ref", "6.0.36") / "ref").iterdir())
    options = [f"-r:{path}" for path in references.glob("*.dll")] + [
        "-out:out.dll" if language == "C#" else "--out:out.dll"
    ]
    if language == "C#":
        return [
            "Roslyn/bincore/csc.dll",
            *options,
            "-unsafe",
            "-nullable",
            *(toolchain.WORKLOADS / "Shop").glob("*.cs"),
        ]
    (lab.directory / "main.fs").write_text(
        '[ 1 .. 9 ] |> List.map (fun n -> n * n) |> printfn "%A"'
    )
    return ["FSharp/fsc.dll", *options, "--targetprofile:netcore", "main.fs"]
