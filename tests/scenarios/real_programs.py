"""Compilers of the SDK and a web service, as loads."""

import toolchain
from lab import read_line


def start_web(lab, **settings):
    env = {f"DOTNET_{name}": value for name, value in settings.items()}
    service = lab.start("dotnet", toolchain.built("Web"), env=env)
    return service, read_line(service.stdout).split()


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
