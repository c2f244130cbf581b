import json
import re
import subprocess

import pytest
import yaml

from deploy.monitoring.alerts import ALERTS
from deploy.monitoring.files import ROOT, generated_files

PROMETHEUS = ROOT / "deploy/prometheus"


def test_generated_files_are_current():
    stale = [
        path.name for path, text in generated_files().items() if path.read_text(encoding="utf-8") != text
    ]
    assert not stale, "run: python -m deploy.monitoring"


@pytest.mark.parametrize(
    "arguments", [("check", "config", "--lint-fatal", "prometheus.yml"), ("test", "rules", "alerts.test.yml")]
)
def test_promtool_accepts_the_configuration_and_the_alerts_behave(program, arguments):
    run = subprocess.run([program("promtool"), *arguments], cwd=PROMETHEUS, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_every_alert_has_a_firing_case_a_quiet_case_and_a_runbook_entry():
    tests = yaml.safe_load((PROMETHEUS / "alerts.test.yml").read_text())["tests"]
    cases = {
        (case["alertname"], bool(case["exp_alerts"])) for test in tests for case in test["alert_rule_test"]
    }
    assert cases == {(alert.name, firing) for alert in ALERTS for firing in (True, False)}
    entries = re.findall(r"^### (Driftline\w+)$", (ROOT / "docs/alerts.md").read_text(), re.MULTILINE)
    assert entries == [alert.name for alert in ALERTS]


@pytest.mark.parametrize("path", sorted(ROOT.glob("deploy/grafana/dashboards/*")), ids=lambda path: path.stem)
def test_panels_are_described_have_units_and_do_not_overlap(path):
    taken = set()
    for panel in json.loads(path.read_text())["panels"]:
        if panel["type"] != "row":
            assert panel["description"], panel["title"]
            assert panel["fieldConfig"]["defaults"]["unit"], panel["title"]
        x, y, width, height = (panel["gridPos"][key] for key in "xywh")
        cells = {(x + across, y + down) for across in range(width) for down in range(height)}
        assert x + width <= 24
        assert not cells & taken, panel["title"]
        taken |= cells
