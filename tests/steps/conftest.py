import pytest

from tests.support.stepped import echoing


@pytest.fixture
def asked(sandbox):
    with echoing(sandbox) as bodies:
        yield bodies
