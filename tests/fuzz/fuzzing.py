"""Runs the fuzz targets. As a program: fuzzing.py SECONDS AT_ONCE [TARGET...]"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import fuzz_seeds
import toolchain
from fuzz_seeds import FUZZER, SEEDS
from lab import Lab

KEPT = FUZZER.parent / "kept"
FAST_FUZZER = toolchain.ROOT / "build/fuzz-fast/fuzz"


@dataclass
class Result:
    status: int
    log: str
    cpu_seconds: float

    def last(self, pattern):
        return int(["0", *re.findall(pattern, self.log)][-1])

    def executions(self):
        return self.last(r"number_of_executed_units: (\d+)")

    def edges(self):
        return self.last(r" cov: (\d+)")


def build(fuzzer=FUZZER):
    toolchain.run("make", "-sj2", "-C", toolchain.ROOT, fuzzer.relative_to(toolchain.ROOT))


def targets():
    return sorted(toolchain.run(FUZZER).split())


def run(target, *arguments, companion=None, cpu_limit="unlimited", fuzzer=FUZZER):
    """Time is limited as CPU time, which a busy machine does not stretch."""
    env = {**os.environ, "FUZZ_TARGET": target, "FUZZ_COMPANION": str(companion)}
    env["ASAN_OPTIONS"] = "quarantine_size_mb=16:malloc_context_size=8"
    # The shell forks, so that the fuzzer does not inherit this process's peak of memory.
    command = ["prlimit", f"--cpu={cpu_limit}", "sh", "-c", '"$0" "$@"; exit', fuzzer]
    command += ["-print_final_stats=1", *arguments]
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(map(str, command), env=env, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        return Result(process.returncode, log.read(), usage.ru_utime + usage.ru_stime)


def fuzz(target, corpus, *options, **settings):
    corpus.mkdir(parents=True, exist_ok=True)
    limits = ["-timeout=120", "-rss_limit_mb=1024", "-malloc_limit_mb=512", "-len_control=0"]
    places = [f"-artifact_prefix={corpus}-", corpus, SEEDS / target]
    companion = fuzz_seeds.companion(target)
    return run(target, *limits, *options, *places, companion=companion, **settings)


def main(seconds, at_once, *chosen):
    def one(target):
        soft_and_hard = f"{seconds}:{int(seconds) + 120}"
        result = fuzz(target, KEPT / target, cpu_limit=soft_and_hard, fuzzer=FAST_FUZZER)
        (KEPT / f"{target}.log").write_text(result.log)
        print(
            f"| `{target}` | {result.cpu_seconds:.0f} "
            f"| {result.executions():,} | {result.edges():,} |",
            f"FAILED: see {KEPT / target}.log" * (result.status != 0),
            flush=True,
        )
        return result.status != 0

    build()
    build(FAST_FUZZER)
    if unknown := set(chosen) - set(targets()):
        sys.exit(f"no such target: {', '.join(unknown)}; there are {', '.join(targets())}")
    with tempfile.TemporaryDirectory() as directory, closing(Lab(Path(directory))) as lab:
        fuzz_seeds.make_all(lab, toolchain.RUNTIMES)
    print("| Target | CPU, s | Executions | Edges |\n|---|--:|--:|--:|", flush=True)
    os.nice(19)
    with ThreadPoolExecutor(int(at_once)) as pool:
        return any(list(pool.map(one, chosen or targets())))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
