"""Times the flame graph's page in Chromium: bench_page.py PAGE"""

import statistics
import sys
from pathlib import Path

from browser import chromium

PRELUDE = """
const key = (key) => document.activeElement.dispatchEvent(
    new KeyboardEvent("keydown", {key, bubbles: true}));
const search = document.getElementById("search"), canvas = document.getElementById("canvas");
const type = (text) => { search.value = text; search.dispatchEvent(new Event("input")); };
const place = {clientX: 99, clientY: canvas.getBoundingClientRect().top + 120};
const mouse = (name) => canvas.dispatchEvent(new MouseEvent(name, place));
"""
# Each is what is timed, and what undoes it.
ACTIONS = {
    "hover": ("mouse('mousemove')", ""),
    "zoom in": ("mouse('click')", "key('Escape')"),
    "search": ("type('service12')", "type('')"),
    "invert": ("key('i')", "key('i')"),
    "table": ("key('2')", "key('1')"),
}


def milliseconds(page, action, undo):
    """Reading a pixel waits for the drawing."""
    finish = "canvas.getContext('2d').getImageData(0, 0, 1, 1); document.body.offsetHeight"
    return page.run(
        f"""{PRELUDE} const start = performance.now(); {action}; {finish};
        const time = performance.now() - start; {undo}; {finish}; return time;"""
    )


with chromium() as browser:
    page = browser.open(Path(sys.argv[1]).resolve().as_uri())
    loaded = page.run("return performance.getEntriesByType('navigation')[0].loadEventEnd")
    print(f"{'open':8} {loaded:5.0f} ms")
    for name, scripts in ACTIONS.items():
        print(
            f"{name:8} {statistics.median(milliseconds(page, *scripts) for _ in range(7)):5.0f} ms"
        )
