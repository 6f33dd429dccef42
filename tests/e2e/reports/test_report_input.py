"""Any valid pprof file is read; anything else is refused; names stay text."""

import gzip
import json
import re
import resource
import zlib

import pytest

from pprof import Profile
from reports import dotprof, exact_total, folded, on_terminal, refusal, table
from synthetic_profiles import MadeUp, field, message, varint
from toolchain import RELEASE, SANITIZED, attempt

STRINGS = [b"", b"space", b"bytes", b"inner", b"outer", b"/bin/tool", b"_ZN4shop5totalEi"]
TYPE = field(1, message(1, 2))
TABLES = TYPE + b"".join(field(6, text) for text in STRINGS)
FUNCTIONS = field(5, message(900, 3)) + field(5, message(2**40, 4)) + field(5, message(1, 0, 6))
LOCATIONS = (
    field(4, message(77, 5, 0x1010) + field(4, message(900)) + field(4, message(2**40)))
    + field(4, message(78, 5, 0x1020))
    + field(4, message(79, 0, 0, message(1)))
    + field(3, message(5, 0x1000, 0x2000, 0, 5))
)
VALID = TABLES + FUNCTIONS + LOCATIONS


def sample(locations, *values):
    """With its numbers unpacked."""
    fields = [*(field(1, each) for each in locations), *(field(2, each) for each in values)]
    return field(2, b"".join(fields))


def save(tmp_path, data):
    (tmp_path / "input").write_bytes(data)
    return tmp_path / "input"


def in_two_members(data):
    return gzip.compress(data[:20]) + gzip.compress(data[20:])


@pytest.mark.parametrize("pack", [bytes, gzip.compress, in_two_members])
def test_another_tools_habits(tmp_path, pack):
    """Samples first, sparse ids, inlining, no symbols, mangled names, no stack, unknown fields."""
    unknown = field(99, b"later") + varint(98 << 3 | 1) + bytes(8) + varint(97 << 3 | 5) + bytes(4)
    samples = sample([77, 78], 5) + sample([79], 3) + sample([], 2) + sample([77, 78], 1)
    path = save(tmp_path, pack(samples + unknown + LOCATIONS + FUNCTIONS + TABLES))
    assert folded(path) == {"[tool];outer;inner": 6, "shop::total(int)": 3, "[unknown]": 2}
    text = dotprof("report", path)
    assert "Total space: 11 bytes\n" in text
    assert "6 B 54.5% 0.0% outer" in table(text, "space by function, total")


def test_negative_values(tmp_path):
    path = save(tmp_path, VALID + sample([79], -30) + sample([77], 10))
    assert table(dotprof("report", path), "space by function, self")[:2] == [
        "space by function, self and total: 40 B",
        "-30 B -75.0% -75.0% shop::total(int)",
    ]
    result = attempt(SANITIZED, "report", "--format", "folded", path)
    assert (result.stdout, result.returncode) == ("outer;inner 10\n", 0)
    assert "negative values" in result.stderr


def test_very_repetitive_file(tmp_path):
    path = save(tmp_path, gzip.compress(field(99, bytes(80 << 20)) + VALID + sample([79], 3), 1))
    assert exact_total("space", path) == 3


GOOD = MadeUp().burn(["Shop.Main()"], 1).plain()
PACKED = gzip.compress(GOOD)
BAD_FILES = {
    "empty": (b"", "is empty"),
    "page": (b"<!doctype html><html>", "not a pprof profile"),
    "folded": (b"main;work 12\n", "not a pprof profile"),
    "zeros": (gzip.compress(bytes(1000)), "not a pprof profile"),
    "cut gzip": (PACKED[:-20], "cut short"),
    "cut trailer": (PACKED[:-1], "cut short"),
    "checksum": (PACKED[:-8] + bytes(4) + PACKED[-4:], "gzip data is damaged"),
    "cut record": (GOOD[:-3], "cut or corrupt"),
    "cut strings": (GOOD[: GOOD.rindex(field(6, b"main"))], "string that it lacks"),
    "joined": (PACKED * 2, "several profiles"),
    "huge size": (VALID + varint(2 << 3 | 2) + varint(2**62), "cut or corrupt"),
    "no types": (field(6, b""), "no sample types"),
    "values": (VALID + sample([77], 1, 2), "one value for each"),
    "location": (VALID + sample([1], 1), "location or function that it lacks"),
    "id twice": (VALID + FUNCTIONS, "used twice"),
    "overflow": (VALID + sample([77], 2**62) + sample([78], -(2**62)), "63 bits"),
    "types": (VALID + TYPE * 64, "64 sample types"),
    "depth": (VALID + field(2, message(bytes([77]) * 40_000, 1)), "65,536 frames"),
    "inlining": (VALID + field(4, message(1) + field(4, message(1)) * 1025), "1,024 inlined"),
    "labels": (VALID + field(2, field(3, message(1)) * 1025), "1,024 labels"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_file(tmp_path, name):
    data, reason = BAD_FILES[name]
    path = save(tmp_path, data)
    (tmp_path / "out.html").write_text("old")
    assert re.search(f"'{path}' .*{reason}", refusal("report", "-o", tmp_path / "out.html", path))
    assert (tmp_path / "out.html").read_text() == "old"


def test_files_that_overflow_together(tmp_path):
    first = save(tmp_path, VALID + sample([77], 2**62)).rename(tmp_path / "first")
    assert "63 bits" in refusal("report", first, first)
    assert "63 bits" in refusal("report", first, save(tmp_path, VALID + sample([78], 2**62)))


def test_deep_inlining_is_written_once(tmp_path):
    deep = field(4, message(1) + field(4, message(900)) * 1024)
    dotprof("report", "-o", tmp_path / "out.pb.gz", save(tmp_path, VALID + deep + sample([1], 7)))
    assert len(gzip.decompress((tmp_path / "out.pb.gz").read_bytes())) < 2 * len(deep)
    assert folded(tmp_path / "out.pb.gz") == folded(tmp_path / "input")


def test_too_large_is_refused_in_little_memory(tmp_path):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))

    packer = zlib.compressobj(wbits=31)
    head = packer.compress(VALID) + packer.flush(zlib.Z_FULL_FLUSH)
    megabyte = packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    path = save(tmp_path, head + megabyte * 1100)
    result = attempt(RELEASE, "report", path, preexec_fn=limit_memory)
    assert result.returncode == 1 and "inflates to more than 1 GiB" in result.stderr
    with open(path, "wb") as file:
        file.truncate(2 << 30)
    assert "larger than 1 GiB" in attempt(RELEASE, "report", path, preexec_fn=limit_memory).stderr


HOSTILE = b'</script><!--\x1b[2J\x07\xc2\x9b;\r\n"\\\xff\xed\xa0\x80\x00\xc3\xa9 12'
AS_TEXT = '</script><!--?[2J???;??"\\?????\xe9 12'.replace("?", "\ufffd")


@pytest.fixture
def hostile(tmp_path):
    profile = MadeUp(["cpu/nanoseconds", "exceptions/count", "off_cpu/nanoseconds"], default="cpu")
    labels = {"process": b"#" + HOSTILE, "thread": HOSTILE}
    profile.add([HOSTILE, HOSTILE], cpu=5, **labels).add([], off_cpu=1, **labels)
    profile.add([HOSTILE], exceptions=1, type=HOSTILE, **labels).comment(HOSTILE)
    return profile.save(tmp_path / "\x1b[2J<b>\udcff")


def test_names_cannot_reach_the_terminal(hostile):
    for arguments in [
        ["report", hostile],
        ["diff", hostile, hostile],
        ["report", "-t", "x", hostile],
    ]:
        text = on_terminal(*arguments, NO_COLOR="1")
        assert "[2J" in text and not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", text)
    assert dotprof("report", hostile).count(AS_TEXT) == 7


def test_names_stay_whole_in_files(hostile, tmp_path):
    name = AS_TEXT.replace(";", ":")
    assert folded(hostile) == {f"_{name};{name};{name[:-3]}_12": 5}
    speedscope = json.loads(dotprof("report", "--format", "speedscope", hostile))
    assert {"name": AS_TEXT} in speedscope["shared"]["frames"]
    assert dotprof("report", "--format", "html", hostile).count("</script>") == 2
    dotprof("report", "-o", tmp_path / "out.pb.gz", hostile)
    assert Profile((tmp_path / "out.pb.gz").read_bytes()).names() == {AS_TEXT}
