"""First throws and rethrows."""

import re

import matrix
from reports import table
from toolchain import RUNTIMES

TIMEOUT, FORMAT = "System.TimeoutException", "System.FormatException"


def site(sample):
    method = re.match(r"Shop\.\w+\.(\w+)", sample.nearest("Shop."))[1]
    return method, sample.labels.get("rethrown")


@matrix.runtimes(RUNTIMES, in_ci=[8, 10, 11])
def test_rethrows_are_labelled(lab, major):
    app = lab.shop(major)
    with lab.recording("-p", app.pid, "-e", "exceptions", "--max-overhead", 100) as capture:
        app.do("Rethrow 10")
        app.do("ThrowThroughAwaits 100 7")
    assert capture.profile.by("exceptions", site) == {
        ("Fail", None): 70,
        ("Named", None): 10,  # `throw e;` starts a new stack trace
        ("TimeOut", None): 10,
        ("Bare", "true"): 20,
        **{(name, "true"): 10 for name in ["Twice", "Dispatched", "Awaited", "AfterAnother"]},
        ("ChargeAsync", None): 100,
        ("PayAsync", "true"): 100,
        ("OrderAsync", "true"): 100,
        ("RunAsync", "true"): 107,
        ("LookUpAsync", "true"): 7,
    }
    rows = table(capture.summary, "Exceptions")
    assert rows[0] == "Exceptions by origin: 197, and 367 rethrows"
    assert (
        rows[2] == f"100 50.8% 300 {TIMEOUT} from Shop.Origins.ChargeAsync() [async] Origins.cs:37"
    )
    assert rows[6] == f"7 3.6% 7 * {FORMAT} from Shop.Origins.LookUpAsync() [async] Origins.cs:40"
    assert "spent on throwing" not in capture.summary


@matrix.runtimes([8, 10, 11], in_ci=[10])
def test_time_spent_on_throwing(lab, major):
    app = lab.shop(major, TieredCompilation=0)
    app.do("WorkInRuntime throw 0.02")
    with lab.recording("-p", app.pid, "-e", "cpu,exceptions", "-F", 999) as capture:
        app.do("WorkInRuntime throw 0.4")
        app.do("Burn 0.4")
    loop = capture.profile.share(lambda sample: sample.nearest("Shop.RuntimeWork.Throw"))
    said = float(re.search(r"CPU time spent on throwing: .*, ([\d.]+)% of all", capture.summary)[1])
    assert 0.85 * loop <= said / 100 <= loop + 0.01
