from functools import partial

import pytest

from pagemill.serving.settings import ServerSettings
from pagemill.serving.types import Server
from tests.support.gpus import fake_gpus


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Sets this machine's GPUs. It has none until then."""
    monkeypatch.setenv("PAGEMILL_CACHE", str(tmp_path / "cache"))
    fake_gpus(monkeypatch, tmp_path)
    return partial(fake_gpus, monkeypatch, tmp_path)


@pytest.fixture
def server(tmp_path, machine):
    def make(default_profile="text", **settings):
        return Server(
            "main", ServerSettings(**{"model": "m"} | settings), tmp_path, tmp_path / ".pagemill", default_profile
        )

    return make
