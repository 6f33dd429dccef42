"""The HTML page in Chromium, and folded and speedscope files in their usual readers."""

import base64
import colorsys
import json
import re
from xml.etree import ElementTree

import jsonschema
import pytest
from selenium.webdriver.common.keys import Keys

import synthetic_profiles
from browser import chromium
from lab import wait_until
from reports import dotprof
from synthetic_profiles import CORELIB, CPU, KERNEL, RUNTIME, MadeUp
from toolchain import RELEASE, ROOT, SANITIZED, attempt, native, run

UNNAMED, SORT = ("[libcoreclr.so]", RUNTIME), ("System.Array.Sort(int[])", CORELIB)
MARKUP = "</script><img src=x onerror=document.title='owned'><!--"
FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    profile = MadeUp([*CPU, "alloc_space/bytes", "exceptions/count", "delay/ns"], default="cpu")
    profile.burn(["Main", "Total", "Total"], 300).burn(["Main", "Total", SORT], 200)
    profile.burn(["Main", UNNAMED, UNNAMED, UNNAMED, ("read", "/libc.so"), ("vfs", KERNEL)], 300)
    profile.burn(["Serve", SORT], 200, process="Web", pid=8)
    profile.add(["Main", "Total", UNNAMED], alloc_space=3 << 20, type="byte[]")
    profile.add(["Main", MARKUP], exceptions=2, type=MARKUP + " 1", process=MARKUP).comment(MARKUP)
    return profile.save(tmp_path_factory.mktemp("flame") / "<b>.pb.gz")


@pytest.fixture
def page(browser, shop):
    path = shop.parent / "shop.html"
    if not path.exists():
        dotprof("report", "-o", path, shop)
    yield browser.open(f"{path.as_uri()}#mine=0")
    assert browser.complaints() == []
    assert set(browser.requests()) == {path.as_uri()}


def hue(colour):
    return 360 * colorsys.rgb_to_hls(*colour)[0]


def test_widths_folding_and_colours(page):
    assert page.column(0.6) == ["all", "Shop (pid 7)", "Main", "[libcoreclr.so]", "read", "vfs"]
    assert page.point(0.49, 3) == ["Total", "5.00 s, 50.0%, application"]
    assert page.point(0.31, 4) == [SORT[0], "2.00 s, 20.0%, framework"]
    assert page.point(0.81, 1) == ["Web (pid 8)", "2.00 s, 20.0%, process"]
    green, yellow, blue, orange = (hue(page.colour(0.6, depth)) for depth in (2, 3, 4, 5))
    assert 10 < orange < 30 < yellow < 60 < green < 150 < blue < 230


def test_zoom(page):
    page.point(0.1, 3, click=True)
    assert [page.point(fraction, 4)[0] for fraction in (0.59, 0.61)] == ["Total", SORT[0]]
    page.find("#reset").click()
    assert page.point(0.61, 4)[0] == "read"


def test_type_and_process(page):
    page.choose("#process", "Web (pid 8): 2.00 s")
    assert page.column(0.1) == ["all", "Web (pid 8)", "Serve", SORT[0]]
    page.choose("#process", "All")
    page.choose("#measure", "alloc_space (estimated)")
    assert page.point(0.5, 5) == ["byte[]", "3.0 MiB, 100.0%, type"]
    page.choose("#measure", "delay")
    assert page.column(0.5) == ["No samples of this type"]


def test_inverted(page):
    page.find("#invert").click()
    assert page.point(0.39, 1) == [SORT[0], "4.00 s, 40.0%, framework"]
    assert {page.point(fraction, 2)[0] for fraction in (0.1, 0.3)} == {"Total", "Serve"}


def test_search(page):
    before = page.colour(0.4, 4), page.colour(0.1, 4)
    page.press("/", "array.s")
    assert page.text("#matches") == "4.00 s, 40.0%"
    assert page.colour(0.4, 4) != before[0] and page.colour(0.1, 4) == before[1]
    for query, found in [
        ("^(total|vfs)$", "8.00 s, 80.0%"),
        (UNNAMED[0], "3.00 s, 30.0%"),
        ("(int[", "4.00 s, 40.0%"),
    ]:
        page.press(Keys.ESCAPE, "/", query)
        assert page.text("#matches") == found
    page.press("x")
    assert page.text("#matches") == "No match"


def test_keyboard(page):
    page.press(*[Keys.DOWN] * 3, Keys.RIGHT)
    assert page.text("#details") == "3.00 s, 30.0%, runtime \u2014 [libcoreclr.so]"
    page.press(Keys.ENTER)
    assert page.point(0.05, 4)[0] == "read"
    page.press(Keys.ESCAPE, Keys.DOWN, Keys.RIGHT)
    assert page.text("#details").endswith("Web (pid 8)")
    page.press("/", "sort", Keys.ENTER)
    first = page.point(0.5, 2)[0]
    page.find("#next").click()
    assert {first, page.point(0.5, 2)[0]} == {"Main", "Serve"}


def test_table(page):
    page.press("2")
    assert page.rows()[:2] == [
        ["4.00 s", "40.0%", "4.00 s", "40.0%", SORT[0]],
        ["3.00 s", "30.0%", "5.00 s", "50.0%", "Total"],
    ]
    page.find("th:nth-child(3) button").click()
    assert page.rows()[0][2:] == ["8.00 s", "80.0%", "Main"]
    page.press(Keys.ENTER)
    assert page.rows()[0][4] == "Serve"
    page.find("td button").click()
    assert page.find("#flame").is_displayed() and page.text("#matches") == "2.00 s, 20.0%"


def test_light_and_dark(page):
    background = "return getComputedStyle(document.body).backgroundColor"
    light = page.run(background), page.colour(0.5, 2)
    page.press("d")
    dark = page.run(background), page.colour(0.5, 2)
    assert light[0] != dark[0] and sum(light[1]) > 2 * sum(dark[1])
    page.open(page.driver.current_url, scheme="dark")
    assert (page.run(background), page.colour(0.5, 2)) == dark


def test_names_stay_text(page):
    page.choose("#measure", "exceptions")
    assert page.column(0.5) == ["all", f"{MARKUP} (pid 7)", "Main", MARKUP, f"{MARKUP} 1"]
    page.find("#show-table").click()
    assert MARKUP in [row[4] for row in page.rows()]
    page.find("#show-summary").click()
    assert f"  - {MARKUP}" in page.find("#summary").text
    assert page.texts("img, b") == [] and page.driver.title.startswith("<b>.pb.gz")


def test_difference(browser, tmp_path):
    old = MadeUp(seconds=10).burn(["Grew"], 100).burn(["Shrank"], 600).burn(["Same"], 100)
    new = MadeUp(seconds=20).burn(["Grew"], 1000).burn(["Shrank"], 600).burn(["Same"], 200)
    paths = old.burn(["Gone"], 200).save(tmp_path / "old"), new.save(tmp_path / "new")
    dotprof("diff", "-o", tmp_path / "diff.html", *paths)
    page = browser.open((tmp_path / "diff.html").as_uri())
    assert page.point(0.3, 2) == ["Grew", "100 ms/s to 500 ms/s, +400.0%, application"]
    grew, shrank, same = (page.colour(fraction, 2) for fraction in (0.3, 0.7, 0.95))
    assert hue(grew) < 10 and 200 < hue(shrank) < 230 and len(set(same)) == 1
    page.choose("#widths", "Old")
    assert page.point(0.7, 2) == ["Gone", "200 ms/s to 0, gone, application"]
    page.find("#show-table").click()
    assert [row[-1] for row in page.rows()] == ["Grew", "Same", "Gone", "Shrank"]
    assert page.complaints() == []


def test_deep_stack_scrolls(browser, tmp_path):
    path = MadeUp().burn([f"F{depth}" for depth in range(5000)], 1).save(tmp_path / "deep")
    dotprof("report", "-o", tmp_path / "deep.html", path)
    page = browser.open((tmp_path / "deep.html").as_uri())
    page.press("/", "F4999", Keys.ENTER)
    assert 4950 < int(page.point(0.5, 3)[0][1:]) < 4999
    assert page.complaints() == []


def test_a_hundred_thousand_stacks(browser, tmp_path):
    """scripts/bench-page times this."""
    path = synthetic_profiles.large(100_000).save(tmp_path / "large")
    run(RELEASE, "report", "--type", "samples", "-o", tmp_path / "large.html", path)
    page = browser.open((tmp_path / "large.html").as_uri())
    assert page.point(0.5, 0) == ["all", "200000, 100.0%"]
    page.press("i", "/", "method0(")
    assert page.text("#matches") == "200000, 100.0%"
    page.press(Keys.ESCAPE, "2")
    assert len(page.rows()) == 200 and page.find("#more").is_displayed()
    assert page.complaints() == []


def test_speedscope_reads_it(browser, shop, tmp_path):
    run(ROOT / "scripts/install-web-tools")
    release = ROOT / "build/web/node_modules/speedscope/dist/release"
    text = dotprof("report", "--format", "speedscope", shop)
    jsonschema.validate(
        json.loads(text), json.loads((release / "file-format-schema.json").read_text())
    )
    folded = dotprof("report", "--format", "folded", shop)
    for name, content, total in [
        ("p.speedscope.json", text, "5.00s"),
        ("p.txt", folded, "5,000,000,000"),
    ]:
        # As its command line hands a file to it.
        encoded = base64.b64encode(content.encode()).decode()
        loader = tmp_path / f"{name}.js"
        loader.write_text(f"speedscope.loadFileFromBase64('{name}', '{encoded}')")
        page = browser.open(
            f"{(release / 'index.html').as_uri()}#localProfilePath={loader}&view=sandwich"
        )
        wait_until(lambda: "\nTotal\n" in page.find("body").text)
        assert re.search(rf"\n{total} \(50%\)\n.* \(30%\)\nTotal\n", page.find("body").text)


def test_flamegraph_pl_reads_it(shop):
    folded = dotprof("report", "--format", "folded", "--type", "exceptions", shop)
    result = attempt("perl", FLAMEGRAPH, input=folded, stdin=None)
    assert result.returncode == 0 and "Ignored" not in result.stderr
    titles = [title.text for title in ElementTree.fromstring(result.stdout).findall(".//{*}title")]
    assert len(titles) == 5 and all(
        each.endswith("(2 samples, 100.00%)") or "all" in each for each in titles
    )


@pytest.mark.parametrize(
    "options, pattern",
    [
        ("-o out.html", r'(?s)<!doctype html>.*"burn"'),
        ("-o out.folded", r"(\S+;.* \d+\n)*spin;.*;burn \d+\n"),
        ("-o out.speedscope.json", r'{"\$schema":.*"burn"'),
        ("-o out.txt", r"(?s)Profile of .*CPU by function.*  burn\n"),
        ("-o out.txt --format folded", r"(\S+;.* \d+\n)*spin;.*;burn \d+\n"),
    ],
)
def test_record_writes_each_format(tmp_path, options, pattern):
    result = attempt(SANITIZED, *options.split(), "--", native(), "chain", 0.2, cwd=tmp_path)
    assert result.returncode == 0 and "CPU by function" in result.stderr
    [path] = tmp_path.iterdir()
    assert re.match(pattern, path.read_text())
