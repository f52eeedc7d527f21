"""`/metrics`, as Prometheus's own checker reads it."""

import subprocess

from harness.paths import installed
from harness.process import HTTP
from harness.python_client import python_agent


def test_promtool_finds_no_fault(strait, notes_api):
    selection = notes_api.select(strait)
    with strait.over_http(selection, "--subject=alice") as url, python_agent(url) as agent:
        agent.data("get_note", id=1)
        agent.data("create_note", text="Counted")
        assert agent.error_code("get_note", id=7) == "not_found"
        assert agent.error_code("get_note", id=0) == "invalid_arguments"
        metrics = HTTP.get(url.replace("/mcp", "/metrics")).raise_for_status().text

    command = [installed("prometheus", "usr/bin/promtool"), "check", "metrics"]
    checked = subprocess.run(command, input=metrics, capture_output=True, text=True, check=False)
    assert checked.returncode == 0, checked.stdout + checked.stderr

    for label in ("get_note", "create_note", "not_found", "invalid_arguments"):
        assert f'"{label}"' in metrics
    assert "alice" not in metrics
