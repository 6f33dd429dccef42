"""Runs `dotprof doctor`, and reads its JSON."""

import json

from toolchain import SANITIZED, attempt


def examine(*apps, prefix=(), binary=SANITIZED, status=0):
    """The findings as JSON and as text."""
    command = [*prefix, binary, "doctor", "-p", ",".join(str(app.pid) for app in apps)]
    data, text = attempt(*command, "--json"), attempt(*command)
    assert (data.returncode, text.returncode) == (status, status), data.stderr
    assert json.loads(data.stdout)["can_capture"] == (status == 0)
    return json.loads(data.stdout), text.stdout


def having(findings, works):
    return {name for name, finding in findings.items() if finding["works"] == works}
