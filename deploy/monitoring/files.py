"""Every file that is generated from the metric catalogue."""

import json
from pathlib import Path

import yaml
from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy.monitoring import alerts, drift_investigation, model_health, pipeline_operations, reference

ROOT = Path(__file__).resolve().parents[2]


def generated_files() -> dict[Path, str]:
    rules = yaml.safe_dump(alerts.rule_file(), sort_keys=False, width=110)
    files = {
        ROOT / "docs/metrics.md": reference.page(),
        ROOT / "deploy/prometheus/alerts.yml": f"# Generated from deploy/monitoring/alerts.py.\n{rules}",
    }
    for module in (model_health, drift_investigation, pipeline_operations):
        name = module.__name__.rpartition(".")[2].replace("_", "-")
        text = json.dumps(module.build(), cls=JSONEncoder, indent=1, sort_keys=True)
        files[ROOT / f"deploy/grafana/dashboards/{name}.json"] = text + "\n"
    return files
