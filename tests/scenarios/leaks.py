"""The leaks of the Shop workload, and ClrMD's census."""

import json
import re
import subprocess
from collections import Counter

import toolchain
from lab import TIMEOUT, read_line

MEGABYTE = 1_000_000
KEEP, DROP = "Shop.Leaks.KeepReceipts(int)", "Shop.Leaks.DropReceipts(int)"
KEEP_LARGE, LARGE_SIZE = "Shop.Leaks.KeepImage()", 100_024
KEYWORDS = dict(
    zip(
        "Boolean Byte SByte Char Int16 UInt16 Int32 UInt32 Int64 UInt64 IntPtr UIntPtr".split()
        + "Single Double Decimal String Object".split(),
        "bool byte sbyte char short ushort int uint long ulong nint nuint".split()
        + "float double decimal string object".split(),
    )
)


def census(pid, *options):
    found = json.loads(toolchain.run(toolchain.SANITIZED, "heap", "-p", pid, "--json", *options))
    [process] = found["processes"]
    return {**process, "notes": found["notes"]}


def holders(process, type):
    [found] = [each for each in process["types"] if each["type"] == type]
    return [holder["path"] for holder in found["holders"]]


def outline(name):
    """What two tools spell alike: a type without its arguments."""
    name = "System.Nullable" if name.rstrip("[]").endswith("?") else name
    name = re.sub(r"System\.(\w+)\b(?![.+<])", lambda m: KEYWORDS.get(m[1], m[0]), name)
    return re.match(r"[\w.]*", name.replace("+", "."))[0].rstrip(".")


def figures_of(process):
    return Counter((outline(t["type"]), t["objects"], t["bytes"]) for t in process["types"])


def figures_by_clrmd(pid):
    lines = toolchain.run("dotnet", toolchain.built("HeapFacts"), pid).splitlines()
    rows = (line.split(" ", 2) for line in lines)
    return Counter((outline(name), int(objects), int(size)) for objects, size, name in rows)


def growth(lab, pid, work, *options):
    """What it prints of the time in which `work` runs."""
    command = [toolchain.SANITIZED, "heap", "-p", pid, "-d", "10m", *options]
    survey = lab.start(*command, stderr=subprocess.PIPE)
    while "took a first census" not in read_line(survey.stderr):
        pass
    work()
    survey.terminate()
    output, errors = survey.communicate(timeout=TIMEOUT)
    assert survey.returncode == 0, errors
    return output.decode()


def by_caller(profile, type):
    return profile.by(type, lambda sample: sample.nearest("Shop."))
