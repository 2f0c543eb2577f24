import pytest

from pagemill.serving.settings import ServerSettings
from pagemill.serving.types import Server


@pytest.fixture
def server(tmp_path, machine):
    def make(default_profile="text", **settings):
        return Server(
            "main", ServerSettings(**{"model": "m"} | settings), tmp_path, tmp_path / ".pagemill", default_profile
        )

    return make
