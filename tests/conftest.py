import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
for name in ("PAGEMILL_PROJECT", "DAGSTER_HOME"):
    os.environ.pop(name, None)


@pytest.fixture
def sandbox(tmp_path):
    from tests.support.projects import Sandbox

    made = Sandbox(tmp_path)
    yield made
    made.stop()
