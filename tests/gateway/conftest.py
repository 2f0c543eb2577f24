from contextlib import closing

import pytest

from tests.support.gateways import Servers


@pytest.fixture
def servers(tmp_path):
    with closing(Servers(tmp_path)) as made:
        yield made
