import pytest

from pagemill.gateway.engines.settings import Server, ServerSettings


@pytest.fixture
def server(tmp_path, machine):
    def make(default_profile="text", **settings):
        return Server(
            "main", ServerSettings(**{"model": "m"} | settings), tmp_path, tmp_path / ".pagemill", default_profile
        )

    return make
