"""Each wait for a lock has the lock's type, its holder and its length."""

import re

import pytest

import matrix
from reports import table
from source_lines import marked

READ, REFRESH = "Shop.Locks.Read(", "Shop.Locks.Refresh("
TYPES = {"Monitor": "Shop.Gate", "Lock": "System.Threading.Lock"}
EVERY = [(8, "Monitor"), *((major, kind) for major in (9, 10, 11) for kind in TYPES)]


@pytest.mark.parametrize(
    "major, kind", matrix.cells(EVERY, in_ci=[(8, "Monitor"), (10, "Lock"), (11, "Monitor")])
)
def test_the_long_holder_is_blamed_and_not_those_that_pass_the_lock_on(lab, major, kind):
    app = lab.shop(major)
    app.do(f"Convoy {kind} 1 20")
    capture = lab.record_job(app, f"Convoy {kind} 2 300", "-e", "contention")
    profile, waited = capture.profile, int(capture.answer)
    waits = [sample for sample in profile.having("delay") if sample.nearest(READ)]
    assert sum(sample.values["delay"] for sample in waits) == pytest.approx(waited, rel=0.1)
    assert {sample.labels["type"] for sample in waits} == {TYPES[kind]}
    assert 0.2e9 < max(sample.labels["longest"] for sample in waits) < waited / 4

    caused = profile.by("caused_delay", lambda s: s.nearest("Shop.").startswith(REFRESH))
    assert caused[True] > 0.85 * waited and caused.total() <= profile.total("delay")
    _, waiter, holder, *_ = table(capture.summary, "Lock waits")
    assert re.search(rf"8 waits, longest \d+ ms {TYPES[kind]} from {re.escape(READ)}", waiter)
    assert f"% held by {REFRESH}" in holder


@matrix.runtimes([6, 8, 10, 11], in_ci=(10,))
def test_a_deadlock_from_before_the_capture(lab, major):
    app = lab.shop(major)
    app.do("Embrace Monitor Monitor 0")
    capture = lab.capture("-p", app.pid, "-e", "contention", "-d", 0.3)
    assert "None seen" not in capture.summary
    for waiter, holder in [("Debit", "Credit"), ("Credit", "Debit")]:
        name = f"Shop.Locks.{waiter}("
        time = capture.profile.total("delay", lambda sample: sample.nearest(name))
        assert time == pytest.approx(1e9 * capture.profile.duration)
        [held] = [s for s in capture.profile.samples if s.labels.get("waiter", "").startswith(name)]
        frame = next(frame for frame in held.frames if frame.name.startswith("Shop."))
        assert (frame.file, frame.line) == marked(holder.lower(), "Shop/Locks.cs")
