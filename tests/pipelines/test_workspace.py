import os
import subprocess
import sys
from pathlib import Path

WORKSPACE = Path(__file__).parents[2] / "workspace.yaml"


def test_the_workspace_is_valid_where_there_is_no_project_yet(tmp_path):
    command = [sys.executable, "-m", "dagster", "definitions", "validate", "-w", WORKSPACE]
    environment = os.environ | {"DAGSTER_DISABLE_TELEMETRY": "1", "PAGEMILL_PROJECT": "", "DAGSTER_HOME": str(tmp_path)}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert (tmp_path / "pagemill-demo/pagemill.yaml").exists()
