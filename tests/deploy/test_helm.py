"""The manifests against Kubernetes' schemas, and Dagster's chart rendered with Pagemill's values."""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml

from tests.support.deploy import DEPLOY, kubernetes_objects

pytestmark = pytest.mark.helm
TOOLS = DEPLOY.parent / ".tools"
CHART = Path(os.environ.get("DAGSTER_CHART") or TOOLS / f"dagster-{version('dagster')}.tgz")


def validate(objects, folder):
    (file := folder / "objects.yaml").write_text(yaml.safe_dump_all(objects))
    command = [sys.executable, "-m", "uv", "tool", "run", "kubernetes-validate", "--strict", file]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_pagemills_manifests_are_valid_and_a_misspelt_key_is_not(tmp_path):
    objects = kubernetes_objects()
    result = validate(objects, tmp_path)
    assert result.returncode == 0, result.stdout
    assert validate([objects[0] | {"metdata": {}}], tmp_path).returncode != 0


@pytest.mark.skipif(not CHART.exists(), reason="no copy of Dagster's chart: set DAGSTER_CHART")
def test_dagsters_chart_renders_with_the_values(tmp_path):
    command = [TOOLS / "bin/helm", "template", "pagemill", CHART, "-f", DEPLOY / "kubernetes/values.yaml"]
    rendered = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    result = validate(list(filter(None, yaml.safe_load_all(rendered))), tmp_path)
    assert result.returncode == 0, result.stdout
    for wanted in ("pagemill.pipelines.definitions", "pagemill-spool", "pagemill-settings", "use_threads: true"):
        assert wanted in rendered
