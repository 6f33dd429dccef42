"""What a large host would ask of dotprof: the samples of 128 cores, and 200 .NET processes."""

import statistics
import time

from loads import busy_web
from meters import CORES, FIRST_RELEASE, cpu_seconds, row, start_dotprof, stop_dotprof, table
from pprof import Profile
from storms import cost_of_step, storm
from toolchain import RELEASE

SECONDS = 20
FREQUENCY = 128 * 100 // CORES


def at_full_rate(lab, pid, events, binary):
    capture = start_dotprof(lab, "-p", pid, "-e", events, "-F", FREQUENCY, binary=binary)
    before = cpu_seconds(capture.process)
    time.sleep(SECONDS)
    running = cpu_seconds(capture.process) - before
    spent = stop_dotprof(capture)
    profile = Profile(capture.path.read_bytes())
    losses = [each for each in profile.comments if " lost" in each]
    return [
        f"{profile.total('samples') / SECONDS:,.0f}",
        f"{running / SECONDS:.1%}",
        f"{spent.cpu - spent.bpf:.2f} s",
        f"{spent.bpf / SECONDS:.1%}" if binary == RELEASE else "",
        "; ".join(losses) or "None",
    ]


def rate(labs):
    titles = ["Samples a second", "Of a core", "With start and end", "BPF, of a core", "Lost"]
    table(f"A web service, {SECONDS} s at {FREQUENCY:,} Hz", *titles)
    with labs() as lab:
        pid = busy_web(lab).pid
        row("The first release, `-e cpu`", *at_full_rate(lab, pid, "cpu", FIRST_RELEASE))
        for events in ("cpu", "all"):
            row(f"`-e {events}`", *at_full_rate(lab, pid, events, RELEASE))


def neighbours(labs):
    table("Added to one event, median of 5", "With 1 process", "With 200 on one file", "Ratio")
    with labs() as lab:
        app, *others = (lab.shop(GCgen0size="0x400000") for _ in range(200))
        scopes = [], [word for other in others for word in ("-p", other.pid)]
        for event in ("loh", "gc"):
            storm(app, event, 1)
            rounds = [
                [cost_of_step(lab, app, event, *scope)[1] for scope in scopes] for _ in range(5)
            ]
            alone, crowded = (statistics.median(each) for each in zip(*rounds))
            costs = (f"{each * 1e6:.0f} µs" for each in (alone, crowded))
            row(f"`{event}`", *costs, f"{crowded / alone:.1f}")
