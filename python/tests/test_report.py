"""Histogram logs, read by HdrHistogram's own Python package."""

import json
import subprocess

import pytest
from conftest import COMMAND
from hdrh.histogram import HdrHistogram


def test_log_has_the_histograms_that_the_report_sums_up(tmp_path, start):
    reports = ["--report", "r.hlog", "--report", "r.json"]
    run = [COMMAND, "run", "--headless", "--duration", "0.5", *reports]
    subprocess.run(run, check=True, capture_output=True, cwd=tmp_path)
    report = json.loads((tmp_path / "r.json").read_text())
    logged = {}
    for line in (tmp_path / "r.hlog").read_text().splitlines():
        if line.startswith("Tag="):
            tag, _start_s, _length_s, _max, encoded = line.split(",")
            logged[tag] = HdrHistogram.decode(encoded)
    for name, figures in [*report["latency_us"].items(), *report["parts_us"].items()]:
        assert (f"Tag={name}" in logged) == (figures["count"] > 0)
        if histogram := logged.get(f"Tag={name}"):
            assert histogram.get_total_count() == figures["count"]
            assert histogram.get_max_value() / 1000 == pytest.approx(figures["max"], rel=0.002)
    assert {"Tag=wake", "Tag=work", "Tag=component.autopilot"} <= logged.keys()
