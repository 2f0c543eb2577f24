import pytest

from tests.support.invoices import Invoices


@pytest.fixture
def invoices(tmp_path, monkeypatch):
    return Invoices(tmp_path, monkeypatch)
