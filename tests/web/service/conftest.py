import pytest

from tests.support.projects import SCHEMA, Sandbox
from tests.support.service import serving

LIMITS = ("--max-body-mb", "2", "--max-unpacked-mb", "4", "--max-pages", "3", "--max-batch", "8", "--max-queue", "4")


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    """One for the whole package, as it takes seconds to start. Its sources are missing but for `crawl`."""
    box = Sandbox(tmp_path_factory.mktemp("service"))
    box.server |= {"max_in_flight": 2, "args": [*box.server["args"], "--max-model-len", "4096"]}
    box.settings["servers"]["large"] = box.simulated("big", max_in_flight=1, request_timeout_s=1)
    missing = {"source": "missing", "server": "main", "schema": SCHEMA}
    box.settings["datasets"] |= {
        "by_page": missing | {"unit": "page"},
        "careful": missing | {"escalate_to": "large"},
        "second": {"from": "pages", "server": "main", "schema": {"properties": {"name": {"type": "string"}}}},
    }
    with serving(box, *LIMITS) as running:
        yield running
