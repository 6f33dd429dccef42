"""The chains of awaits that Relay's samples must have."""

import re
from collections import Counter

import toolchain
from source_lines import marked

IN_PAUSE = "async: callers not read during a GC pause"

# By the innermost method of a pattern: those that await it, and the marks of their lines.
CHAINS = {
    "Yielding": [("Plain", "plain")],
    "AfterCallee": [],
    "NotYetWaiting": [("BeforeAwait", "before")],
    "ValueInner": [("Value", "value")],
    "PooledInner": [("PooledOuter", "as task"), ("Pooled", "pooled")],
    "Iterate": [],
    "Items": [("Iterate", "iterate")],
    "InItem": [("Items", "item"), ("Iterate", "iterate")],
    "OneOfAll": [("All", "all")],
    "OneOfAny": [("Any", "any")],
    "InRun": [("Run", "run")],
    "InRunAsync": [("RunAsync", "run async")],
    "InLimit": [("Limited", "limited")],
    "InGeneric": [("Holding", "holding"), ("Generic", "generic")],
    "Catch": [],
    "Descend": [("Descend", None)] * 20 + [("Deep", "deep")],
    "Signalled": [],
    "Allocating": [("Allocate", "allocate")],
    "Loop": [],
    "Causing": [("Events", "events")],
}
EVERY_PATTERN = sorted({chain[-1][0] if chain else name for name, chain in CHAINS.items()})
PATTERNS = " ".join(name for name in EVERY_PATTERN if name != "Events")

# With two, a method could go on before its caller has begun to await it.
ONE_WORKER = {"ThreadPool_ForceMinWorkerThreads": 1, "ThreadPool_ForceMaxWorkerThreads": 1}
# The settings under which code stays as it was first compiled.
TIERS = {"tier 0": {"TC_CallCountingDelayMs": "ffffff"}, "optimised": {"TieredCompilation": 0}}


def built(build=None):
    return toolchain.built("Relay", *([f"Build={build}"] if build else []))


def start(lab, major, build=None, host=None, program=None, **settings):
    program = program or built(build)
    return lab.app(host or toolchain.host(major), program, **ONE_WORKER, **settings)


def short_name(frame):
    """None for a frame that is no step of a chain, such as one that only starts an async method."""
    match = re.fullmatch(
        r"Relay\.(?:Patterns|Sides)\.(\w+)(?:<.*>)?\(.*\)( \[async\])?", frame.name
    )
    return match[1] if match and (match[2] or match[1] == "InRun") else None


def chain_of(sample):
    chain = [(short_name(frame), frame.line) for frame in sample.frames if short_name(frame)]
    is_in_catch = [name for name, _ in chain[:2]] == ["Catch", "Catch"]  # its block, and itself
    return chain[is_in_catch:]


def true_chain(sample):
    """From the leaf alone; None for a sample that is not in a side's work."""
    spinner = sample.nearest("Relay.Work.OnLeft") or sample.nearest("Relay.Work.OnRight")
    if not spinner:
        return None
    side = "Left" if "Left" in spinner else "Right"
    innermost = chain_of(sample)[0][0]
    patterns = [(n, mark and marked(mark, "Relay/Patterns.cs")[1]) for n, mark in CHAINS[innermost]]
    sides = [(name, marked(name.lower(), "Relay/Program.cs")[1]) for name in (side, "Both")]
    return [(innermost, None), *patterns, *sides]


def verdict(sample):
    """A chain that lacks its outer part is short. So is a physical stack, which claims nothing."""
    truth, found = true_chain(sample), chain_of(sample)
    if not truth:
        return None
    if IN_PAUSE in sample.stack:
        return "paused" if len(found) <= len(truth) else "wrong"
    if any(name.startswith("System.Threading.ThreadPoolWorkQueue.") for name in sample.stack):
        return "physical"
    if [name for name, _ in found] != [name for name, _ in truth[: len(found)]]:
        return "wrong"
    # The line of a method that is still in its call is the JIT's word, and may be a neighbour.
    is_called = any("MoveNextAsync" in name for name in sample.stack)
    pairs = list(zip(found, truth))[1 + is_called :]
    lines = [(line, true) for (_, line), (_, true) in pairs if true and line != true]
    if any(line for line, _ in lines):
        return "wrong"
    return "whole" if len(found) == len(truth) and not lines else "short"


def verdicts(profile, type="samples"):
    counts = profile.by(type, verdict)
    return Counter({key: count for key, count in counts.items() if key})
