"""Answers in the shape that Parca and Pyroscope need, by the parameters of our own examples."""

import re
from urllib.parse import urlencode

import pytest
import yaml

from serving import fetch, serve
from toolchain import ROOT

DEPLOY = ROOT / "docs/deploy"
MAKE_BUFFERS = "Shop.Memory.MakeBuffers(int)"


def parca():
    [job] = yaml.safe_load((DEPLOY / "parca.yaml").read_text())["scrape_configs"]
    assert "params" not in job
    return {
        rule["target_label"].removeprefix("__param_"): rule["replacement"]
        for rule in job["relabel_configs"]
    }


def alloy():
    text = (DEPLOY / "scrape.alloy").read_text()
    assert not re.search(r"^\s*params\b", text, re.M)
    return dict(re.findall(r'"__param_(\w+)" *= "(.*)"', text))


def test_labels_become_frames_and_the_size_is_bounded(lab):
    app = lab.shop()
    labels = ["--label=pod=shop-7d4b9c86f5-x2k9q", "--label=namespace=prod"]
    server = serve(lab, "-p", app.pid, "--listen", 0, "-F", 999, *labels)

    def large(parameters):
        profile = server.profile(f"loh?{urlencode(parameters)}")
        return [sample for sample in profile.samples if MAKE_BUFFERS in sample.stack]

    large(parca()), large(alloy())
    app.do("Allocate 3")
    app.do("Burn 0.5")
    [sample] = large(parca())
    assert (sample.labels, sample.values["loh_objects"], sample.stack[0]) == ({}, 3, "byte[]")
    assert sample.stack[-3:] == ["process: Shop", "pod: shop-7d4b9c86f5-x2k9q", "namespace: prod"]
    [sample] = large(alloy())
    assert sample.labels == {"namespace": "prod", "pod": "shop-7d4b9c86f5-x2k9q"}
    assert (sample.stack[0], sample.stack[-1]) == ("byte[]", "process: Shop")
    assert large(alloy()) == []
    [sample] = large({"labels": "service_name, pid,"})
    assert sample.labels == {"service_name": "shop", "pid": app.pid}

    with lab.stopped(app.process):
        whole = server.profile("all?labels=process")
        small = server.profile("all?labels=process&max_samples=10")
    assert len(small.samples) <= 10 < len(whole.samples) and small.types == whole.types
    for type in ("loh_space", "loh_objects", "gcs"):
        assert small.total(type) == whole.total(type)
    assert small.total("cpu") == pytest.approx(whole.total("cpu"), abs=5e6)  # as it stopped
    heaviest = max(whole.samples, key=lambda sample: sample.values["cpu"])
    assert heaviest.stack in [sample.stack for sample in small.samples]
    [other] = [sample for sample in small.samples if sample.stack == ["[other stacks]"]]
    assert other.labels == {"process": "Shop"}
    assert any("count as [other stacks]; raise max_samples" in each for each in small.comments)

    for bad in ("frames=a-b", "labels=time", "max_samples=1", "max_size=1K", "frames=" + "a," * 17):
        status, body = fetch(f"{server.url}/debug/pprof/gc?{bad}")
        assert (status, body.split(b":")[0].decode()) == (400, f"bad {bad.split('=')[0]}")
    server.stop()
