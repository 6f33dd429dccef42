"""The service Store, and the endpoint that each of its samples must have."""

import re

import toolchain

# By the mark of the method that spins for it: a request, and its endpoint.
REQUESTS = {
    "Heavy": ("GET:/heavy/17", "GET /heavy/{id}"),
    "Light": ("GET:/light/4?key=secret", "GET /light/{id}"),
    "Now": ("GET:/now", "GET /now"),
    "Order": ("POST:/orders/5", "POST /orders/{id}"),
    "Report": ("GET:/reports/daily", "GET /Reports/Daily/{id?}"),
    "Count": ("POST:/store.Stock/Count", "POST /store.Stock/Count"),
    "Trouble": ("DELETE:/trouble", "DELETE /trouble"),
    "Search": ("GET:/orders/search", "GET /orders/search"),
}


class Store:
    def __init__(self, lab, major, **settings):
        program = toolchain.built("Store")
        self.server = lab.app(toolchain.web_host(major), program, **settings)
        self.client = lab.app(toolchain.web_host(10), program, "client")
        self.addresses = self.server.do("").split()
        self.pid = self.server.pid

    def job(self, version, seconds, *marks):
        requests = " ".join(REQUESTS[mark][0] for mark in marks)
        return f"{self.addresses[version - 1]} {version} {seconds} {requests}"

    def send(self, version, seconds, *marks):
        self.client.do(self.job(version, seconds, *marks))

    def rehearse(self, seconds, *marks):
        self.server.do("rehearse")
        self.send(1, seconds, *(mark for mark in marks if mark != "Count"))
        self.send(2, seconds, *marks)
        self.server.do("")


def mark_of(sample):
    match = re.fullmatch(
        r"Store\.Spin<Store\.(\w+)>\.Run\(int\)", sample.nearest("Store.Spin<") or ""
    )
    return match and match[1]


def verdict(sample):
    if not mark_of(sample):
        return None
    endpoint = sample.labels.get("endpoint")
    return "right" if endpoint == REQUESTS[mark_of(sample)][1] else endpoint or "missing"
