"""Help, suggestions, the man page and completion."""

import os
import pty
import re
import select
import shlex
import subprocess

import pytest

from lab import TIMEOUT
from reports import dotprof, refusal
from toolchain import ENVIRONMENT, RELEASE, attempt, run


@pytest.fixture(scope="module")
def helps():
    listed = dotprof("--help").split("Commands:\n")[1].split("\n\n")[0]
    return {name: dotprof(name, "--help") for name in re.findall(r"^  (\w+)", listed, re.M)}


def options_in(text):
    return set(re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", text, re.M))


def test_every_command_has_help_with_examples(helps):
    assert {"record", "report", "diff", "symbols", "completion", "manual"} <= set(helps)
    assert options_in(dotprof("--help")) == options_in(helps["record"]) >= {"--pid", "--format"}
    for name, text in helps.items():
        description, examples = text.split("\nExamples:\n")
        assert text == dotprof("help", name) and "dotprof" in examples
        assert max(map(len, description.splitlines())) <= 80
        used = re.findall(r"dotprof ((?:(?! -- |[|>]).)*)", examples)
        assert {w for each in used for w in each.split() if w[:2] == "--"} <= options_in(text)
    assert re.fullmatch(r"dotprof \d+\.\d+\.\d+\n", dotprof("--version"))


@pytest.mark.parametrize(
    "words, advice",
    [
        ("reprot x", "did you mean dotprof report?"),
        ("x.pb.gz", "did you mean dotprof report x.pb.gz?"),
        ("help dif", "did you mean dotprof diff?"),
        ("help nothing", "dotprof --help lists them"),
        ("--durtion 5", "did you mean --duration?"),
        ("--verison", "did you mean --version?"),
        ("report --foucs=x", "did you mean --focus?"),
        ("report --format htlm", "did you mean html?"),
        ("report --format svg", "use one of: pprof text html"),
        ("report --fail-above 5", "it belongs to dotprof diff"),
        ("diff --absolute=yes a b", "--absolute takes no value"),
        ("completion fish", "bash or zsh"),
    ],
)
def test_mistakes(words, advice):
    assert advice in refusal(*words.split(), status=2)


def test_man_page(helps):
    env = {**ENVIRONMENT, "MANWIDTH": "200", "LC_ALL": "C.UTF-8"}
    page = attempt("man", "--warnings=w", "-l", "-", input=dotprof("manual"), stdin=None, env=env)
    assert (page.returncode, page.stderr) == (0, "")
    for name, text in helps.items():
        section = re.search(rf"^   {name}\n((?:\n|    .*\n)*)", page.stdout, re.M)[1]
        for wanted in [*options_in(text), *text.split("Examples:\n")[1].splitlines()]:
            assert " ".join(wanted.split()) in " ".join(section.split())


SHELLS = {
    "bash": (["bash", "--norc"], "source <(dotprof completion bash)"),
    "zsh": (["zsh", "-f"], "autoload compinit; compinit -Du; source <(dotprof completion zsh)"),
    "zsh from fpath": (
        ["zsh", "-f"],
        "dotprof completion zsh >_dotprof; fpath=($PWD $fpath); autoload compinit; compinit -Du",
    ),
}
COMPLETIONS = {
    "rep": "report",
    "help dif": "help diff",
    "--dura\t5": "--duration 5",
    "--versi": "--version",
    "record --events gc,cp": "record --events gc,cpu",
    "report --format spe": "report --format speedscope",
    "report --format=ht": "report --format=html",
    "report -t induced": "report -t induced_gcs",
    "report -o x.html mond": "report -o x.html monday profile.pb.gz",
    "diff a b --abso": "diff a b --absolute",
    "--symbol-path mo": "--symbol-path more/",
    "completion z": "completion zsh",
    "-d 5 -- sha224s": "-d 5 -- sha224sum",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_completion(tmp_path, shell):
    """Types each line and a tab into a real shell, where `dotprof` only echoes."""
    (tmp_path / "monday profile.pb.gz").touch()
    (tmp_path / "more").mkdir()
    command, setup = SHELLS[shell]
    ours, theirs = pty.openpty()
    env = {"PATH": f"{RELEASE.parent}:/usr/bin:/bin", "HOME": str(tmp_path), "TERM": "dumb"}
    process = subprocess.Popen(
        ["setsid", "--ctty", *command],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        cwd=tmp_path,
        env=env,
    )

    def enter(line):
        os.write(ours, f"{line}\n".encode())
        text = ""
        while not (found := re.search(r"<<(.*)>>\r\n[^$]*READY", text)):
            assert select.select([ours], [], [], TIMEOUT)[0], text
            text += os.read(ours, 4096).decode()
        return found[1]

    try:
        echo = shlex.quote("<<%s>>\\n")
        enter(f'{setup}; PS1=REA""DY; dotprof() {{ printf {echo} "$*"; }}; dotprof')
        for typed, completed in COMPLETIONS.items():
            line = enter(f"dotprof {typed}" + ("" if "\t" in typed else "\t"))
            assert line.replace("=", " ").rstrip("/") == completed.replace("=", " ").rstrip("/")
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def test_scripts_have_every_option_and_pass_shellcheck(helps):
    bash, zsh = dotprof("completion", "bash"), dotprof("completion", "zsh")
    run("shellcheck", "-", input=bash, stdin=None)
    for name, text in helps.items():
        for script in (bash, zsh):
            case = script.split(f"\n    {name})\n")[1].split("\n        ;;")[0]
            assert options_in(text) <= set(re.findall(r"--[\w-]+", case))
