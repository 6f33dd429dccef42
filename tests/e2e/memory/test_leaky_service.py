"""A web service under load, whose requests subscribe to an event of a singleton."""

import subprocess

from lab import wait_until
from leaks import census, growth
from real_programs import start_web
from reports import table


def test_heap_names_the_holder_and_live_the_line(lab):
    service, (url, _) = start_web(lab, gcServer=0, GCgen0size="800000")
    for path in ("cart", "orders/100"):
        lab.start("wrk", "-t1", "-c4", "-d300", f"{url}/{path}", stdout=subprocess.DEVNULL)

    def count():
        types = census(service.pid)["types"]
        return sum(each["objects"] for each in types if each["type"] == "Web.Cart")

    def leak():
        start = count()
        wait_until(lambda: count() > start + 2000)

    wait_until(count)
    with lab.recording("-p", service.pid, "-e", "live", "--max-overhead", "none") as capture:
        text = growth(lab, service.pid, leak)
    _, type, holder, *_ = table(text, "Growth in")
    assert type.endswith("long[]"), text
    assert " singleton > Web.Prices.Changed > " in holder and holder.endswith(
        "Web.Cart.Items > long[]"
    ), text
    row = table(capture.summary, "Allocated in this time")[1]
    assert row.endswith(
        "long[] from Web.Cart..ctor(Web.Prices) Cart.cs:15 GET /cart"
    ), capture.summary
