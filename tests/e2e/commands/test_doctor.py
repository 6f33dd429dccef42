"""dotprof doctor"""

import json
import re
import shutil

import pytest

import toolchain
from altered_runtimes import altered_shop
from doctor import examine, having
from lab import OWN_NAMESPACE, App, with_mount
from toolchain import RELEASE, RUNTIME_VERSIONS, SANITIZED, attempt

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def test_versions_and_gc_modes(lab):
    kinds = [(major, server) for major in RUNTIME_VERSIONS for server in (0, 1)]
    apps = {kind: lab.shop(kind[0], gcServer=kind[1]) for kind in kinds}
    found, text = examine(*apps.values(), lab.start("sleep", 100))
    assert {
        p["pid"]: (p["process"], p["runtime"], p["version"], p["gc"], p["deployment"])
        for p in found["processes"]
    } == {
        app.pid: (
            "Shop",
            "CoreCLR",
            RUNTIME_VERSIONS[major],
            ["workstation", "server"][server],
            "framework-dependent",
        )
        for (major, server), app in apps.items()
    }
    for process in found["processes"]:
        is_old = int(process["version"].split(".")[0]) < 8
        assert having(process["events"], "limited") == ({"live"} if is_old else set())
        assert len(having(process["events"], "ok")) == 11 - is_old
        assert {name for name, e in process["events"].items() if e.get("needs_session")} == {
            "alloc",
            "exceptions",
            "contention",
        } | (set() if is_old else {"live"})
        assert having(process["names"], "no") == {"jitdump", "perfmap"}
        lacking = {"holders"} if int(process["version"].split(".")[0]) < 8 else set()
        assert having(process["waits"], "ok") == {"pool", "deadlocks", "holders"} - lacking
    title = f"CoreCLR {RUNTIME_VERSIONS[10]}, server GC, framework-dependent"
    assert f"Shop (pid {apps[10, 1].pid}): {title}\n" in text
    assert "PerfMapEnabled" not in text


def test_shapes(lab):
    apps = [
        lab.app(
            toolchain.published("self-contained", "SelfContained=true") / "Shop", PerfMapEnabled=1
        ),
        lab.shop(GCName="libclrgc.so"),
    ]
    contained, standalone = examine(*apps)[0]["processes"]
    assert contained["deployment"] == "self-contained"
    assert contained["names"]["perfmap"] == {"works": "ok"}
    assert standalone["standalone_gc"] == "libclrgc.so"


def test_what_will_not_work_has_its_remedy(lab):
    off, altered = lab.shop(EnableDiagnostics=0), altered_shop(lab, b"BEGINGC")
    found, text = examine(off, altered)
    assert having(found["processes"][0]["events"], "no") == {"alloc", "exceptions", "contention"}
    assert re.search(
        r"no +events +alloc, exceptions, contention: .*DOTNET_EnableDiagnostics=0", text
    )
    assert having(found["processes"][1]["events"], "limited") == {"gc"}
    assert re.search(r"limited +events +gc: .*heap interface", text)


def test_contacts_and_probes_nothing(lab):
    trace = lab.directory / "trace"
    examine(
        lab.shop(),
        prefix=["strace", "-f", "-e", "trace=connect,perf_event_open", "-o", trace],
        binary=RELEASE,
    )
    calls = trace.read_text().splitlines()
    assert any("perf_event_open" in call for call in calls)
    assert [call for call in calls if "PERF_TYPE_SOFTWARE" not in call and "(" in call] == []


def test_without_root(lab):
    lab.directory.chmod(0o777)
    for name, source in [
        ("runtime", toolchain.host(10).parent),
        ("shop", toolchain.built("Shop").parent),
    ]:
        shutil.copytree(source, lab.directory / name)
    toolchain.run("chmod", "-R", "a+rX", lab.directory)
    roots, own = lab.shop(), App(lab.start(*AS_NOBODY, "runtime/dotnet", "shop/Shop.dll"))
    found, text = examine(
        roots, own, prefix=AS_NOBODY, binary=shutil.copy(RELEASE, lab.directory), status=1
    )
    assert found["host"]["capabilities"] == {
        "works": "no",
        "finding": "BPF needs root",
        "remedy": "run this again with sudo",
    }
    assert found["host"]["btf"]["works"] == "ok"
    assert f"Shop (pid {roots.pid}): it is another user's; run doctor with sudo" in text
    assert f"Shop (pid {own.pid}): CoreCLR {RUNTIME_VERSIONS[10]}, workstation GC" in text


def test_host(lab):
    def host(*prefix, status=1):
        result = attempt(*prefix, RELEASE, "doctor", "--json", "--comm", lab.directory.name)
        assert result.returncode == status
        return json.loads(result.stdout)["host"]

    assert having(host(*OWN_NAMESPACE, status=0), "limited") == {"pid_namespace"}
    assert having(host(*OWN_NAMESPACE, *with_mount("-t tmpfs none /sys/kernel/btf")), "no") == {
        "btf",
        "bpf",
    }
    assert (
        "user namespace"
        in host(*OWN_NAMESPACE, "unshare", "--map-root-user")["capabilities"]["finding"]
    )
    few = host(*OWN_NAMESPACE, "setpriv", "--bounding-set=-sys_ptrace", status=0)
    assert few["capabilities"]["remedy"] == "add CAP_SYS_PTRACE"
    (lab.directory / "security").mkdir()
    (lab.directory / "security/lockdown").write_text("none integrity [confidentiality]\n")
    locked = host(
        *OWN_NAMESPACE, *with_mount(f"--bind {lab.directory}/security /sys/kernel/security")
    )
    assert locked["lockdown"]["remedy"] == "boot with lockdown=integrity"


@pytest.mark.parametrize(
    "options, status, text",
    [("-p 4194305", 1, "no process has pid"), ("now", 2, "unexpected 'now'")],
)
def test_bad_arguments(options, status, text):
    result = attempt(SANITIZED, "doctor", *options.split())
    assert (result.returncode, result.stdout) == (status, "")
    assert text in result.stderr
