"""The page's findings, timeline, filters and address, in Chromium."""

import pytest
from selenium.webdriver.common.keys import Keys

from browser import chromium
from lab import wait_until
from reports import dotprof
from serving import serve
from synthetic_profiles import CORELIB, CPU, SECOND, MadeUp

STEP = SECOND // 10
HOST = [(f"Microsoft.AspNetCore.Step{i}()", "Microsoft.AspNetCore.dll") for i in range(60)]
SORT, SWAP = ("System.Array.Sort(int[])", CORELIB), ("System.Array.Swap(int[])", CORELIB)
GET, PAY, TOTAL, BURST = "Shop.Get()", "Shop.Pay()", "Shop.Cart.Total()", "Shop.Jobs.Burst()"
SHOP = "Shop (pid 7)"


def total(line):
    return (TOTAL, "Shop.dll", "/src/Cart.cs", line)


@pytest.fixture(scope="module")
def browser():
    with chromium(height=900) as browser:
        yield browser


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Six samples in each step, and ten more from 3 s to 4 s."""
    profile = MadeUp([*CPU, "exceptions/count", "inuse_space/bytes"], default="cpu").timeline()
    for time in range(0, 100 * STEP, STEP):
        profile.burn([*HOST, GET, total(5), SORT, SWAP], 3, endpoint="GET /a", time=time)
        profile.burn([*HOST, PAY, total(6)], 1, endpoint="POST /b", thread="pool", time=time)
        profile.burn(HOST, 1, time=time).burn(["Serve()"], 1, process="Web", pid=8, time=time)
        if 30 * STEP <= time < 40 * STEP:
            profile.burn([BURST], 10, time=time).add([*HOST, PAY], exceptions=1, time=time)
    profile.add([*HOST, GET, total(5)], inuse_space=1024)
    return profile.save(tmp_path_factory.mktemp("page") / "shop.pb.gz")


def opened(browser, path, *options):
    page = path.parent / f"page{len(options)}.html"
    dotprof("report", "-o", page, *options, path)
    return browser.open(page.as_uri())


@pytest.fixture
def page(browser, shop):
    yield opened(browser, shop)
    assert browser.complaints() == []


def root(page):
    return page.point(0.5, 0)[1]


def test_my_code_only(page):
    assert page.column(0.1) == ["all", SHOP, GET, TOTAL, SORT[0]]
    assert "[other code]" in [page.point(x / 20, 2)[0] for x in range(9, 17)]
    assert root(page) == "7.00 s, 100.0%"
    page.press("/", "swap")
    assert page.text("#matches") == "Only in code that is left out"
    page.press(Keys.ESCAPE)
    page.point(0.1, 3, click=True)
    page.press("m")
    assert page.text("#details").endswith(TOTAL) and page.find("#reset").is_enabled()
    page.press(Keys.ESCAPE)
    assert page.point(0.1, 2)[0] == HOST[0][0]


def test_dragging_filters_the_graph_and_the_table(page):
    assert page.over_lanes(0.355) == ["3.5 s, 22:13:23.5 UTC", "CPU: 160 ms", f"100 ms in {BURST}"]
    page.over_lanes(0.395, 0.305)
    assert page.text("#range-text") == "Only 22:13:23.0 to 22:13:24.0 UTC"
    assert page.point(0.1, 2) == [BURST, "1.00 s, 62.5%, application"]
    page.press("2")
    assert page.rows()[0] == ["1.00 s", "62.5%", "1.00 s", "62.5%", BURST]
    page.choose("#measure", "inuse_space")
    assert "has no timeline" in page.text("#range-text") and page.rows()[0][0] == "1.0 KiB"
    page.choose("#measure", "cpu")
    page.find("#to").send_keys(Keys.BACKSPACE, "5", Keys.ENTER)
    assert page.rows()[0][:2] == ["1.00 s", "45.5%"]
    page.find("#all-time").click()
    assert page.rows()[0][0] == "3.00 s"


def test_endpoint_and_thread(page):
    page.choose("#endpoint", "POST /b: 1.00 s")
    assert page.column(0.9) == ["all", SHOP, PAY, TOTAL]
    assert page.over_lanes(0.355)[1] == "CPU: 10.0 ms"
    page.choose("#endpoint", "All")
    page.choose("#thread", "pool")
    assert root(page) == "1.00 s, 100.0%"


def test_a_method(page):
    page.point(0.1, 3, click=True)
    page.press("4")
    assert page.rows("#lines") == [
        ["75.0%", "3.00 s", "0", "Cart.cs:5"],
        ["25.0%", "1.00 s", "1.00 s", "Cart.cs:6"],
    ]
    assert [(row[1], row[3]) for row in page.rows("#callers")] == [("3.00 s", GET), ("1.00 s", PAY)]
    page.find("#callees .link").click()
    assert page.text("#method h2") == SORT[0] and page.rows("#callees")[0][3] == SWAP[0]
    page.press("2")
    page.find("#rows .open").click()
    assert page.find("#method").is_displayed()


def test_findings_lead_to_their_frame(page):
    hot, burst = page.texts("#finding-list .link")
    assert "at Cart.Total (Cart.cs:5), GET /a" in hot or "at Cart.Total" in burst
    [burst] = [i for i, t in enumerate(page.texts("#finding-list li"), 1) if "CPU burst" in t]
    page.find(f"#finding-list li:nth-child({burst}) .link").click()
    assert page.text("#details") == f"1.00 s, 66.7%, application \u2014 {BURST}"
    page.choose("#process", "Web")
    assert page.text("#findings-title") == "Findings: none"
    page.press(Keys.ESCAPE, "3")
    assert "Serve()" in page.text("#summary") and TOTAL not in page.text("#summary")


def view_of(page):
    controls = [page.chosen(each) for each in ("#measure", "#process", "#endpoint")]
    fields = [page.find(each).get_attribute("value") for each in ("#search", "#from", "#to")]
    return controls, fields, page.column(0.5), root(page)


def test_the_address_has_the_whole_view(page):
    first = view_of(page)
    page.choose("#process", "Shop")
    page.over_lanes(0.2, 0.6)
    page.press("/", "total")
    page.point(0.1, 2, click=True)
    page.press("i")
    chosen, address = view_of(page), page.driver.current_url
    page.driver.refresh()
    assert view_of(page) == chosen != first
    page.choose("#measure", "exceptions")
    page.driver.get("about:blank")
    page.driver.back()
    assert page.chosen("#measure") == "exceptions" and root(page) == "10, 100.0%"
    page.driver.back()
    assert view_of(page) == chosen
    assert view_of(page.open(address)) == chosen
    assert (
        root(page.open(address.split("#")[0] + "#type=x&zoom=zz&from=a&view=constructor"))
        == first[3]
    )


def test_zoom_through_inverting_and_another_type(page):
    page.point(0.1, 2, click=True)
    page.press("i")
    assert page.column(0.5) == [f"all through {GET}", SORT[0], TOTAL, GET, SHOP]
    page.press("i")
    assert page.point(0.9, 2)[0] == GET
    page.choose("#measure", "inuse_space")
    assert page.find("#reset").is_enabled()
    page.choose("#measure", "exceptions")
    assert not page.find("#reset").is_enabled()


def test_matches(page):
    page.press("/", "Shop", Keys.ENTER)
    assert (page.text("#place"), page.text("#details").split(" ")[-1]) == ("1 of 5", GET)
    page.press(Keys.ENTER)
    assert (page.text("#place"), page.text("#details").split(" ")[-1]) == ("2 of 5", TOTAL)
    page.find("#previous").click()
    page.press("N")
    assert page.text("#place") == "5 of 5"


def test_keys_work_wherever_the_focus_is(page):
    page.press("m")
    for selector in ("#measure", "#theme", "#search"):
        page.run("document.querySelector(arguments[0]).focus()", selector)
        page.run("document.querySelector('#flame').scrollTop = 0")
        page.press(Keys.PAGE_DOWN)
        assert page.run("return document.querySelector('#flame').scrollTop") > 100
        assert page.chosen("#measure") == "cpu"
    page.run("document.querySelector('#measure').focus()")
    page.press("/", "sort")
    assert page.text("#matches") == "3.00 s, 42.9%"


def test_a_row_brings_its_frame_into_view(page):
    page.press("m", "2")
    page.find("#rows .link").click()
    assert page.text("#details").endswith(SWAP[0])
    assert page.run("return document.querySelector('#flame').scrollTop") > 600


def test_what_has_gone_in_a_difference(browser, tmp_path):
    old = MadeUp().burn(["Same()"], 100).burn(["Gone()"], 200).save(tmp_path / "old")
    new = MadeUp().burn(["Same()"], 110).save(tmp_path / "new")
    dotprof("diff", "-o", tmp_path / "diff.html", old, new)
    page = browser.open((tmp_path / "diff.html").as_uri())
    assert "(within noise)" in page.point(0.5, 2)[1] and len(set(page.colour(0.5, 2))) == 1
    page.press("2")
    page.find("#rows tr:last-child .link").click()
    assert page.chosen("#widths") == "Old" and page.text("#details").endswith(
        "gone, application \u2014 Gone()"
    )


def test_a_filtered_page_on_a_narrow_screen(browser, shop):
    browser.driver.set_window_size(640, 900)
    page = opened(browser, shop, "--label", "endpoint=GET /a", "--from", "2s")
    page.press("2")
    widths = page.run("return [...rows.rows].map(row => row.lastChild.clientWidth)")
    overflow = page.run("return document.body.scrollWidth - innerWidth")
    browser.driver.set_window_size(1280, 900)
    assert page.text("#filter") == "Only --label 'endpoint=GET /a' --from 2s"
    assert page.text("#covered") == "2023-11-14 22:13:22.0 to 22:13:30.0 UTC, 8.00 s"
    assert min(widths) > 550 and overflow <= 0


def test_serve_refreshes_without_losing_the_view(browser, lab):
    app = lab.shop()
    server = serve(lab, "-p", app.pid, "--listen", 0)
    app.do("Collect 2 0")
    page = browser.open(server.url)
    page.choose("#measure", "induced_gcs")
    page.point(0.5, 2, click=True)
    covered, zoomed = page.text("#covered"), page.point(0.5, 2)[0]
    assert root(page) == "2, 100.0%" and page.chosen("#period") == "5 min"
    for count, act in [
        (3, lambda: page.find("#refresh").click()),
        (4, lambda: page.choose("#period", "1 min")),
    ]:
        app.do("Collect 1 0")
        act()
        wait_until(lambda: page.texts("#covered") not in ([covered], [""], []))
        covered = page.text("#covered")
        assert root(page) == f"{count}, 100.0%" and page.text("#details").endswith(zoomed)
    assert "?last=60#" in page.driver.current_url and page.complaints() == []
    server.stop()
