import os
import signal
from functools import partial

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture.providers import HypothesisProvider
from hypothesis.internal.constants_ast import Constants

from tests.support.gpus import fake_gpus

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
# Hypothesis also draws the constants of every module that is loaded, so its examples would vary with the tests' order.
HypothesisProvider._local_constants = Constants()

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
for name in ("PAGEMILL_PROJECT", "DAGSTER_HOME"):
    os.environ.pop(name, None)

# A shell starts a background job with SIGINT ignored. Dagster copies that to SIGTERM after a run in this process, and
# the servers that later tests start would inherit it and never stop.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def sandbox(tmp_path):
    from tests.support.projects import Sandbox

    made = Sandbox(tmp_path)
    yield made
    made.stop()


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Sets this machine's GPUs. It has none until then."""
    monkeypatch.setenv("PAGEMILL_CACHE", str(tmp_path / "cache"))
    fake_gpus(monkeypatch, tmp_path)
    return partial(fake_gpus, monkeypatch, tmp_path)


@pytest.fixture
def asked(sandbox):
    """The bodies of the requests to the sandbox's server, which replies with what a page holds after `REPLY`."""
    from tests.support.stepped import echoing

    with echoing(sandbox) as bodies:
        yield bodies
