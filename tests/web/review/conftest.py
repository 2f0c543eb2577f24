import pytest

from tests.support.invoices import Invoices


@pytest.fixture
def invoices(tmp_path, monkeypatch):
    """Each has two values that its page lacks: the total, and the amount of the last line."""
    return Invoices(tmp_path, monkeypatch)
