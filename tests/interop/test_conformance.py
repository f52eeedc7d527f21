"""The official conformance suite, in the scenarios that do not need its own sample tools."""

import json

import pytest

from harness import process
from harness.agent import LEGACY, MODERN
from harness.paths import installed

SCENARIOS = [
    ("server-initialize", LEGACY),
    ("server-session-lifecycle", LEGACY),
    ("ping", LEGACY),
    ("tools-list", LEGACY),
    ("tools-list", MODERN),
    ("dns-rebinding-protection", LEGACY),
    ("dns-rebinding-protection", MODERN),
    ("server-sse-multiple-streams", LEGACY),
    ("server-sse-multiple-streams", MODERN),
    ("http-header-validation", MODERN),
]


@pytest.fixture
def run_scenario(strait, notes_api, tmp_path):
    def run(scenario: str, era: str) -> list[dict]:
        suite = installed("node", "packages/node_modules/.bin/conformance")
        reports = tmp_path / "reports"
        with strait.over_http(notes_api.select(strait)) as url:
            flags = [f"--scenario={scenario}", f"--spec-version={era}", f"--output-dir={reports}"]
            process.run(
                [installed("node", "bin/node"), suite, "server", f"--url={url}", *flags],
                cwd=tmp_path,
                env=process.environment(tmp_path),
            )
        [report] = reports.glob("**/checks.json")
        return json.loads(report.read_text())

    return run


@pytest.mark.parametrize(("scenario", "era"), SCENARIOS)
def test_scenario_passes(run_scenario, scenario, era):
    checks = run_scenario(scenario, era)

    assert [check for check in checks if check["status"] in ("FAILURE", "WARNING")] == []
    assert any(check["status"] == "SUCCESS" for check in checks), checks
