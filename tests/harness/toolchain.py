"""Gets runtimes, and builds each workload again only when its sources have changed."""

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "tests/workloads"
BUILT = ROOT / "build/e2e"
RELEASE = ROOT / "build/dotprof"
SANITIZED = ROOT / "build/dotprof-sanitized"
IMPOSTOR = [sys.executable, WORKLOADS / "impostor.py"]

RUNTIME_VERSIONS = {6: "6.0.36", 7: "7.0.20", 8: "8.0.30", 9: "9.0.20", 10: "10.0.12", 11: "11.0.0"}
RUNTIMES = list(RUNTIME_VERSIONS)
OLD_VERSIONS = {3: "3.1.32", 5: "5.0.17"}

ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if value and "SUDO_" not in name},
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_NOLOGO": "1",
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
}


def attempt(*command, **options):
    options = {"env": ENVIRONMENT, "timeout": 600, "stdin": subprocess.DEVNULL, **options}
    return subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, errors="replace", **options
    )


def run(*command, **options):
    result = attempt(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def unavailable(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def fresh_directory(path):
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True)
    return path


@cache
def tool_versions():
    return run("gcc", "--version") + str(sdk_directory())


def digest(inputs):
    """A path stands for its contents, and a directory for all that is in it."""
    found = hashlib.sha256(tool_versions().encode())
    for each in inputs:
        found.update(f"{each}\0".encode())
        if isinstance(each, Path):
            for path in filter(Path.is_file, [each, *sorted(each.rglob("*"))]):
                found.update(f"{path}\0".encode() + path.read_bytes())
    return found.hexdigest()


def make_once(output, make, *inputs):
    """Calls `make` unless the output was made from these inputs, by this recipe's file."""
    key = digest([Path(make.__code__.co_filename), *inputs])
    output.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{output}.made", "a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        if stamp.read() != key or not output.exists():
            stamp.truncate(0)
            make()
            stamp.write(key)
    return output


def compiled(name, compiler, source, *flags):
    """A C workload."""
    command = [compiler, "-O2", WORKLOADS / source, *flags]
    return make_once(BUILT / name, lambda: run(*command, "-o", BUILT / name), *command)


def run_sdk(*arguments):
    result = attempt("dotnet", *arguments, "--disable-build-servers")
    missing = [line for line in result.stdout.splitlines() if "error NU1" in line]
    if missing:
        unavailable(f"a NuGet package cannot be had: {missing[0]}")
    assert result.returncode == 0, result.stdout + result.stderr


@cache
def sdk_directory():
    version, parent = run("dotnet", "--list-sdks").splitlines()[-1].split(" ", 1)
    return Path(parent.strip("[]")) / version


def dotnet_root():
    return sdk_directory().parents[1]


def sdk_framework():
    return "net" + ".".join(sdk_directory().name.split(".")[:2])


@cache
def nuget_directory():
    return Path(run("dotnet", "nuget", "locals", "global-packages", "-l").split(": ")[1].strip())


def package(name, version):
    def download():
        project = fresh_directory(BUILT / "download" / name / version) / "download.csproj"
        project.write_text(
            f"""<Project Sdk="Microsoft.NET.Sdk">
            <PropertyGroup><TargetFramework>{sdk_framework()}</TargetFramework>
            <NuGetAudit>false</NuGetAudit></PropertyGroup>
            <ItemGroup><PackageDownload Include="{name}" Version="[{version}]"/></ItemGroup>
            </Project>"""
        )
        run_sdk("restore", project)

    path = nuget_directory() / name.lower() / version
    BUILT.mkdir(parents=True, exist_ok=True)
    with open(BUILT / f"{name}-{version}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (path / ".nupkg.metadata").exists():
            download()
    return path


def write_manifest(shared, platform):
    """The list of a framework's files, which the packs lack before .NET 6."""
    name = f"Microsoft.NETCore.App.Runtime.{platform}/{shared.name}"
    files = {
        kind: {path.name: {} for path in shared.glob(pattern)}
        for kind, pattern in [("runtime", "*.dll"), ("native", "*.so")]
    }
    manifest = {
        "runtimeTarget": {"name": platform},
        "targets": {platform: {name: files}},
        "libraries": {name: {"type": "package", "serviceable": False, "sha512": ""}},
    }
    (shared / "Microsoft.NETCore.App.deps.json").write_text(json.dumps(manifest))


@cache
def framework(major, platform="linux-x64"):
    """A runtime pack, laid out as an installation's shared framework."""
    version = {**OLD_VERSIONS, **RUNTIME_VERSIONS}[major]
    root = BUILT / f"runtime-{platform}-{major}"
    shared = root / "shared/Microsoft.NETCore.App" / version

    def lay_out():
        pack = package(f"Microsoft.NETCore.App.Runtime.{platform}", version) / "runtimes" / platform
        fresh_directory(root)
        shutil.copytree(pack / "native", shared)
        shutil.copytree(next((pack / "lib").iterdir()), shared, dirs_exist_ok=True)
        if major in OLD_VERSIONS:
            write_manifest(shared, platform)
        shutil.copy(shared / "libhostfxr.so", fresh_directory(root / "host/fxr" / version))
        shutil.copy(dotnet_root() / "dotnet", root)

    make_once(root, lay_out, version)
    return shared


def host(major):
    """A `dotnet` that knows only this runtime."""
    return framework(major).parents[2] / "dotnet"


@cache
def web_host(major):
    """The same, with ASP.NET Core."""
    version, root = RUNTIME_VERSIONS[major], BUILT / f"web-runtime-{major}"

    def lay_out():
        pack = package("Microsoft.AspNetCore.App.Runtime.linux-x64", version)
        shutil.rmtree(root, ignore_errors=True)
        run("cp", "-rl", host(major).parent, root)
        libraries = next((pack / "runtimes/linux-x64/lib").iterdir())
        shutil.copytree(libraries, root / "shared/Microsoft.AspNetCore.App" / version)

    return make_once(root, lay_out, version) / "dotnet"


def crossgen(major, *arguments):
    version = {6: "6.0.13"}.get(major, RUNTIME_VERSIONS[major])
    tool = package("Microsoft.NETCore.App.Crossgen2.linux-x64", version) / "tools/crossgen2"
    tool.chmod(0o755)
    run(tool, "-r", framework(major) / "*.dll", *arguments)


def build_project(verb, project, name, *options):
    def build():
        places = ["-o", fresh_directory(BUILT / name)]
        places += ["--artifacts-path", fresh_directory(BUILT / "artifacts" / name)]
        run_sdk(verb, project, "-c", "Release", *places, *options)

    settings = [WORKLOADS / "Directory.Build.props", WORKLOADS / "NextRuntime.targets"]
    return make_once(BUILT / name, build, verb, project, *settings, *options)


@cache
def built(project, *properties):
    name = "-".join([project, *(each.split("=")[1] for each in properties)])
    options = [f"-p:{each}" for each in properties]
    return build_project("build", WORKLOADS / project, name, *options) / f"{project}.dll"


def for_runtime(major):
    """The MSBuild properties that publish a workload for a runtime, even one newer than the SDK."""
    if major <= int(sdk_directory().name.split(".")[0]):
        return [f"PublishFor=net{major}.0"]
    return [
        f"PublishFor={sdk_framework()}",
        f"RuntimeFrameworkVersion={RUNTIME_VERSIONS[major]}",
        f"CustomAfterMicrosoftCommonTargets={WORKLOADS / 'NextRuntime.targets'}",
    ]


@cache
def published(name, *properties, platform="linux-x64"):
    """The directory of Shop, published for the SDK's own runtime with these MSBuild properties."""
    options = [f"-p:{each}" for each in (f"PublishFor={sdk_framework()}", *properties)]
    return build_project("publish", WORKLOADS / "Shop", name, "-r", platform, *options)


@cache
def native(name="spin", *flags):
    return compiled(name, "gcc", "spin.c", "-fomit-frame-pointer", *flags)


def plugin(name):
    return native(f"lib{name}.so", "-shared", "-fPIC", f"-DBURN=burn_{name}")
