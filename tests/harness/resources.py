"""What a process holds, by the kernel's account."""

import json
import re
from pathlib import Path

from toolchain import ROOT, run

BPFTOOL = run(ROOT / "scripts/find-bpftool").strip()
HASH, ARRAY, PER_CPU_ARRAY = 1, 2, 6


def status(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def resident_size(pid):
    return int(status(pid)["RssAnon"].split()[0]) * 1024


def children(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for each in lists for child in each.read_text().split()]


def read(pid, name):
    """Empty once the process has gone."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def maps(pid):
    return read(pid, "maps")


def is_running(pid):
    return bool(maps(pid))


def cpu_ticks(pid):
    return sum(map(int, read(pid, "stat").rpartition(")")[2].split()[11:13]))


def descriptors(pid):
    """The text of each one's fdinfo."""
    found = []
    for entry in Path(f"/proc/{pid}/fdinfo").iterdir():
        try:
            found.append(entry.read_text())
        except FileNotFoundError:
            pass
    return found


def hash_maps(pid):
    """The number of entries in each, by its name."""
    return {name: len(entries) for name, entries in hash_map_entries(pid).items()}


def ask_about_map(verb, id):
    return json.loads(run(BPFTOOL, "-j", "map", verb, "id", id))


def maps_of_type(pid, type):
    """Their names, by id."""
    text = "\n".join(descriptors(pid))
    ids = re.findall(rf"map_type:\t{type}\n(?:.+\n)*?map_id:\t(\d+)", text)
    assert ids
    return {id: ask_about_map("show", id)["name"] for id in ids}


def hash_map_entries(pid):
    return {name: ask_about_map("dump", id) for id, name in maps_of_type(pid, HASH).items()}


def bpf_variables(pid):
    (id,) = (id for id, name in maps_of_type(pid, ARRAY).items() if name.endswith(".bss"))
    variables = ask_about_map("dump", id)[0]["formatted"]["value"][".bss"]
    return {name: value for each in variables for name, value in each.items()}
