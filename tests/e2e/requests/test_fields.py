"""Fields and statics, by name."""

import pytest

import relay
import toolchain

KNOWN = {
    "Relay.Known Number": "1234567",
    "Relay.Known+Base Shared": "9",
    "Relay.Known+Derived Shared": "9",
    "Relay.Known Instance Inherited": "77",
    "Relay.Known Instance Inner.First": "11",
    "Relay.Known Instance Inner.Second": "22",
    "Relay.Known Instance Text": "known",
    "Relay.Known Instance Held.Before": "before",
    "System.String Empty": "",
    # These depend on the struct's arguments, which the runtime does not keep with the field.
    "Relay.Known Instance Held.Value": "none",
    "Relay.Known Instance Held.After": "none",
    "Relay.Known Instance Missing": "none",
    "Relay.Known Instance Text.Length": "none",
    "Relay.Known Instance Shared": "none",
    "Relay.Known+Base Constant": "none",
    "Relay.Known+Base Inherited": "none",
    "Known Number": "none",
}
OF_THREADS = {"Relay.Known+Small OfThread": "41", "Relay.Known+Constructed OfThread": "43"}


@pytest.mark.parametrize("major", toolchain.RUNTIMES)
def test_known_values(lab, major):
    app = relay.start(lab, major)
    expected = {**KNOWN, **(OF_THREADS if major >= 10 else dict.fromkeys(OF_THREADS, "none"))}
    tool = [toolchain.ROOT / "build/tools/read_fields", app.pid, app.do("0 Plain")]
    answers = toolchain.run(*tool, stdin=None, input="\n".join(expected) + "\n").splitlines()
    assert dict(zip(expected, answers, strict=True)) == expected
