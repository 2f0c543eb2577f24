import gzip
import select
import socket

import pytest
from PIL import Image

from pagemill.gateway.lease import gateway_status
from pagemill.web.service.admission import Room, Visit
from pagemill.web.service.metrics import Metrics
from pagemill.web.service.refusal import Refusal
from pagemill.web.service.settings import MB, ServiceSettings
from tests.support import scans
from tests.support.service import EXTRACT, finish, html
from tests.support.simulator import wait_until


def gateway(service):
    return gateway_status(service.box.project.server("main"))


def test_a_body_that_says_it_is_too_large_is_refused_unread(service):
    with socket.create_connection(("127.0.0.1", service.port), 30) as connection:
        connection.sendall(
            f"POST {EXTRACT} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {2_000_001}\r\n\r\n".encode()
        )
        assert connection.recv(12) == b"HTTP/1.1 413"


@pytest.mark.parametrize("content_type", ["text/html", "multipart/form-data; boundary=edge"])
def test_a_body_with_no_length_is_refused_as_it_streams(service, content_type):
    found = service.send(EXTRACT, (b"x" * 65536 for _ in range(48)), content_type)
    assert found.code == 413 and "--max-body-mb" in found.json["error"]


def test_what_unpacks_past_the_limit_is_refused(service):
    large = gzip.compress(b" " * 3 * MB)
    for found in (service.send(EXTRACT, large * 200), service.send("/v1/chat/completions", large * 2)):
        assert found.code == 413 and "--max-unpacked-mb" in found.text
    second = service.upload(EXTRACT, ("a.html.gz", large), ("b.html.gz", large)).json["items"][1]
    assert "--max-unpacked-mb" in second["error"]


@pytest.mark.parametrize("route", ["/v1/ocr", "/v1/ask?question=Who", EXTRACT, "/v1/api/ai/suya_ocr/"])
def test_too_many_pixels_or_pages_are_refused(service, route, oversized):
    for flag, document in oversized:
        found = service.send(route, document, None)
        assert found.code == 413 and flag in found.text


@pytest.fixture(scope="module")
def oversized():
    small, large = Image.new("1", (9, 9)), Image.new("1", (9000, 9000))
    return [
        ("--max-pixels", scans.encoded(Image.new("1", (14_000, 14_000)))),
        ("--max-pixels", scans.encoded(small, "TIFF", save_all=True, append_images=[large], compression="group4")),
        ("--max-pages", scans.encoded(small, "TIFF", save_all=True, append_images=[small] * 3)),
        ("--max-pages", scans.long_pdf(4)),
    ]


def test_too_many_items_are_refused(service):
    assert service.send(EXTRACT, {"items": [{"markdown": "a"}] * 9}).code == 413
    assert service.upload(EXTRACT, *[("a.md", b"a")] * 99).code == 413


def test_large_bodies_share_one_allowance(tmp_path):
    room = Room(ServiceSettings(max_buffered_mb=1), 0, tmp_path, Metrics())
    first, second = Visit(room), Visit(room)
    first.hold(2 * MB)
    with pytest.raises(Refusal, match="--max-buffered-mb"):
        second.hold(10)
    first.close()
    second.hold(10)
    assert (room.visits, room.held_bytes) == (1, 10)


def test_a_full_queue_refuses_and_clients_that_hang_up_free_their_slots(service):
    capacity = int(service.metric("capacity"))
    chat = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "SIMFAULTHANG"}]}
    held = [service.begin("/v1/chat/completions", chat)]
    wait_until(lambda: gateway(service)["in_flight"] == 1)
    held += [service.begin(EXTRACT, html(number, "SIMFAULTHANG")) for number in range(capacity - 1)]
    wait_until(lambda: gateway(service)["queued"] == capacity - 2)

    refused = [finish(sent) for sent in [service.begin(EXTRACT, html(70)) for _ in range(10 * capacity)]]
    assert {(found.code, found.headers["Retry-After"]) for found in refused} == {(429, "1")}
    assert service.send("/health").code == 200

    for connection in held:
        connection.close()
    wait_until(lambda: gateway(service)["in_flight"] + gateway(service)["queued"] + service.metric("in_progress") == 0)
    assert service.send(EXTRACT, html(71)).code == 200
    assert service.metric('requests_total{code="499",route="/v1/extract/{dataset}"}') == capacity - 1
    assert not list((service.box.root / ".pagemill/scratch").glob(f"{service.process.pid}-*"))


def test_a_schema_that_never_finishes_holds_up_nobody_else(service):
    # Each level doubles the validator's work, and `not` keeps it from the schema that the server is sent.
    levels = {f"d{level}": {"anyOf": [{"$ref": f"#/$defs/d{level + 1}"}] * 2} for level in range(30)}
    schema = {"properties": {"a": {"not": {"$ref": "#/$defs/d0"}}}, "$defs": levels | {"d30": False}}
    slow = service.begin(EXTRACT, {"markdown": "PAGE72X", "schema": schema})
    wait_until(lambda: "PAGE72X" in service.box.asked())
    assert service.send(EXTRACT, html(73)).code == 200
    assert not select.select([slow.sock], [], [], 0)[0]
    assert "could not be validated" in finish(slow).json["error"]


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Origin": "https://shop.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost:1", "Host": "localhost:2"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "shop.example"}, 403),
        ({"Origin": "http://localhost:2", "Host": "localhost:2", "Sec-Fetch-Site": "same-origin"}, 200),
    ],
)
def test_only_its_own_page_may_call_it_from_a_browser(service, headers, code):
    assert service.send(EXTRACT, html(74), headers=headers).code == code
