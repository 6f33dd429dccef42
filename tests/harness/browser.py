"""Headless Chromium, which can reach only loopback, for the pages that dotprof writes."""

import json
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

ROW_HEIGHT, LANE_HEIGHT, TITLE_WIDTH = 19, 21, 86


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, url, scheme="light"):
        self.driver.get("about:blank")
        for log in ("browser", "performance"):
            self.driver.get_log(log)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.driver.get(url)
        return self

    def complaints(self):
        """Exceptions, and whatever the page's security policy blocked."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def requests(self):
        events = [json.loads(e["message"])["message"] for e in self.driver.get_log("performance")]
        sent = [event for event in events if event["method"] == "Network.requestWillBeSent"]
        return [event["params"]["request"]["url"] for event in sent]

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.run(script, selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def choose(self, selector, start):
        index = next(
            i for i, t in enumerate(self.texts(f"{selector} option")) if t.startswith(start)
        )
        Select(self.find(selector)).select_by_index(index)

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def rows(self, table="#table"):
        return self.run(
            f"return [...document.querySelectorAll('{table} tbody tr')]"
            ".map(row => [...row.cells].map(cell => cell.textContent))"
        )

    def chosen(self, selector):
        return Select(self.find(selector)).first_selected_option.text

    def over_lanes(self, start, end=None, lane=0):
        """Drags between two fractions of the time, or points at one and returns the tooltip."""
        box = self.find("#lanes").rect
        chain = ActionChains(self.driver, duration=0)
        pointer = chain.w3c_actions.pointer_action

        def move(fraction):
            x = box["x"] + TITLE_WIDTH + fraction * (box["width"] - TITLE_WIDTH)
            return pointer.move_to_location(int(x), int(box["y"] + (lane + 0.5) * LANE_HEIGHT))

        move(start)
        if end is not None:
            pointer.pointer_down()
            move(end).pointer_up()
        chain.perform()
        return self.text("#tooltip").split("\n")

    def column(self, fraction):
        """The names from the root down, at a fraction of the width."""
        names = []
        while lines := self.point(fraction, len(names)):
            names.append(lines[0])
        return names

    def point(self, fraction, depth, click=False):
        """At a place in the flame graph; returns the tooltip's lines."""
        box = self.find("#canvas").rect
        chain = ActionChains(self.driver, duration=0)
        x, y = box["x"] + fraction * box["width"], box["y"] + (depth + 0.5) * ROW_HEIGHT
        chain.w3c_actions.pointer_action.move_to_location(int(x), int(y))
        (chain.click() if click else chain).perform()
        return self.text("#tooltip").split("\n") if self.find("#tooltip").is_displayed() else []

    def colour(self, fraction, depth):
        """Red, green and blue, above the label."""
        script = """const canvas = document.querySelector("#canvas");
            const copy = new OffscreenCanvas(1, 1).getContext("2d");
            copy.drawImage(canvas, -Math.floor(arguments[0] * canvas.width), -arguments[1]);
            return [...copy.getImageData(0, 0, 1, 1).data.slice(0, 3)];"""
        return tuple(self.run(script, fraction, depth * ROW_HEIGHT + 2))


@contextmanager
def chromium(width=1280, height=800):
    options = webdriver.ChromeOptions()
    options.binary_location = "/usr/bin/chromium"
    for argument in [
        "--headless",
        "--no-sandbox",  # the tests run as root
        "--disable-gpu",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        f"--window-size={width},{height}",
    ]:
        options.add_argument(argument)
    options.ignore_local_proxy_environment_variables()
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    driver = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
    try:
        yield Browser(driver)
    finally:
        driver.quit()
