"""Runs the commands that read profiles, and takes their output apart."""

import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import termios
from collections import Counter

from toolchain import ENVIRONMENT, SANITIZED, attempt


def dotprof(*arguments, status=0, **options):
    """What it prints, which must be valid UTF-8."""
    command = [str(word) for word in (SANITIZED, *arguments)]
    result = subprocess.run(command, capture_output=True, env=ENVIRONMENT, timeout=120, **options)
    assert result.returncode == status, result.stderr
    assert status or not result.stderr, result.stderr
    return result.stdout.decode()


def refusal(*arguments, status=1, **options):
    """The one line that it fails with."""
    result = attempt(SANITIZED, *arguments, **options)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert re.fullmatch("dotprof: [^\n]+\n", result.stderr), result.stderr
    return result.stderr


def on_terminal(*arguments, columns=200, **variables):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
    env = {**ENVIRONMENT, "TERM": "xterm", "NO_COLOR": "", **variables}
    command = [str(word) for word in (SANITIZED, *arguments)]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        text = b""
        try:
            while chunk := os.read(ours, 65536):
                text += chunk
        except OSError:  # how a terminal ends
            pass
    os.close(ours)
    return text.decode().replace("\r\n", "\n")


def table(text, title):
    """The paragraph that starts with a title, as lines with single blanks."""
    [found] = [each for each in text.split("\n\n") if each.startswith(title)]
    return [" ".join(line.split()) for line in found.splitlines()]


def folded(*arguments):
    stacks = Counter()
    for line in dotprof("report", "--format", "folded", *arguments).split("\n")[:-1]:
        stack, value = line.rsplit(" ", 1)
        stacks[stack] += int(value)
    return stacks


def exact_total(type, *arguments):
    text = dotprof("report", "--type", type, *arguments)
    return int(re.search(rf"^Total {type}: (\d+)", text, re.M)[1])


def as_json(*arguments):
    return json.loads(dotprof("report", "--json", *arguments))


def findings(*arguments):
    return as_json(*arguments)["findings"]


def rows(document, name):
    [found] = [each["rows"] for each in document["tables"] if each["name"] == name]
    return found
