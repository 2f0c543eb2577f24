import pytest

from tests.support.services import running_s3


@pytest.fixture(scope="session")
def _s3_server(tmp_path_factory):
    with running_s3(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def s3(_s3_server, monkeypatch):
    for name, value in _s3_server.environment.items():
        monkeypatch.setenv(name, value)
    return _s3_server
