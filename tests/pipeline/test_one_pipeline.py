"""Every way into Pagemill sends a server the same bytes for the same input."""

import json

import pytest
from fastapi.testclient import TestClient

import pagemill
from benchmarks.tools.make_corpus import synthetic_page
from pagemill.capacity.bench import run_bench
from pagemill.capacity.preview import preview
from pagemill.web.service.app import create_app
from pagemill.web.service.settings import ServiceSettings
from tests.formats.pinned import recording_server
from tests.support.projects import SCHEMA
from tests.support.scans import encoded, pdf, printed, text_at

EXTRACT = {"schema": SCHEMA, "instruction": "Find the title."}
CASES = {
    "page.html": (synthetic_page(1), EXTRACT, "/v1/extract/pages", "text/html"),
    "offer.pdf": (pdf(text_at(72, 700, "The kettle costs 24.50.")), EXTRACT, "/v1/extract/pages", "application/pdf"),
    "seen.pdf": (
        pdf(text_at(72, 700, "The kettle"), text_at(72, 700, "costs 24.50.")),
        EXTRACT | {"input": "both", "dpi": 40},
        "/v1/extract/pages",
        "application/pdf",
    ),
    "scan.png": (encoded(printed()), {"task": "answer", "questions": ["Who?"]}, "/v1/ask?question=Who?", "image/png"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_server_sees_the_same_request_from_every_caller(sandbox, name):
    data, keys, route, media_type = CASES[name]
    (sandbox.root / "crawl" / name).write_bytes(data)
    dataset = {"source": str(sandbox.root / "crawl"), **keys}

    def serve():
        with TestClient(create_app(sandbox.project, ServiceSettings()), "http://127.0.0.1") as client:
            assert client.post(route, content=data, headers={"Content-Type": media_type}).status_code == 200

    def call():
        own = {key: value for key, value in keys.items() if key not in ("task", "schema", "questions")}
        function, what = (pagemill.extract, keys["schema"]) if "schema" in keys else (pagemill.ask, keys["questions"])
        assert [item.status for item in function(dataset["source"], what, server=server, **own)] == ["valid"]

    with recording_server() as (url, bodies):
        server = {"model": "m", "url": url, "max_in_flight": 1}
        sandbox.settings = {"servers": {"main": server}, "datasets": {"pages": dataset}}
        callers = {
            "backfill": sandbox.build,
            "preview": lambda: preview(sandbox.project, "pages", 1),
            "bench": lambda: run_bench(sandbox.project, "pages", None, 1),
            "python": call,
            "service": serve,
        }
        last_requests = {}
        for caller, run in callers.items():
            bodies.clear()
            run()
            last_requests[caller] = json.dumps(bodies[-1])  # `bench` warms up on made-up pages first.
    assert last_requests == dict.fromkeys(callers, last_requests["backfill"])
