import base64
import gzip
import json

import pytest

from tests.support import scans
from tests.support.service import EXTRACT, html, text_pdf


def test_a_page_gives_the_markdown_and_record_of_a_backfill_and_is_never_replayed(service):
    box = service.box
    box.add_pages([7])
    box.build()
    [converted], [extracted] = box.rows("markdown"), box.rows("extractions")
    page = (box.root / "crawl/00007.html").read_bytes()
    for _ in range(2):
        online = service.send(f"{EXTRACT}?include_markdown=true&id=a7", page).json
    assert (online["id"], online["status"], online["record"]) == ("a7", "valid", json.loads(extracted["output"]))
    assert (online["markdown"], online["prompt_tokens"]) == (converted["markdown"], extracted["prompt_tokens"])
    assert box.asked().count(online["record"]["title"]) == 3


PAGE = html(1, "Café crème.")


@pytest.mark.parametrize(
    ("body", "content_type", "headers"),
    [
        (gzip.compress(PAGE.encode(), mtime=0), "text/html", {"Content-Encoding": "gzip"}),
        (gzip.compress(PAGE.encode(), mtime=0), "application/gzip", {}),
        (PAGE.encode("cp1252"), "Text/HTML; charset=windows-1252", {}),
        (PAGE.encode("utf-16"), "text/html", {}),
        (PAGE.encode(), "application/x-www-form-urlencoded", {}),
        (PAGE.encode(), None, {}),
        ("# PAGE1X\r\n\r\nCafé crème.".encode("utf-8-sig"), "text/markdown", {}),
        ({"html": PAGE + "\ud83d"}, None, {}),
        (json.dumps({"markdown": "PAGE1X Café crème."}).encode("utf-8-sig"), "application/json", {}),
        ({"file": base64.b64encode(PAGE.encode()).decode()}, None, {}),
    ],
    ids=range(10),
)
def test_every_usual_form_of_a_page_reads_the_same(service, body, content_type, headers):
    found = service.send(f"{EXTRACT}?include_markdown=1", body, content_type, headers)
    assert (found.code, found.json["record"]) == (200, {"title": "PAGE1X"})
    assert "Café crème." in found.json["markdown"]


@pytest.mark.parametrize(
    ("body", "code", "status"),
    [
        (html(2, "SIMFAULTBADJSON"), 502, "not_json"),
        (html(3, "SIMFAULTOFFSCHEMA"), 502, "off_schema"),
        (html(4, "SIMFAULT400"), 422, "rejected"),
        (html(5, "SIMFAULTLONG"), 200, "valid"),
        ("<html><body></body></html>", 422, "empty"),
        ("", 422, "empty"),
        (bytes(range(32)) * 9, 422, "unreadable"),
    ],
    ids=range(7),
)
def test_a_page_is_reported_by_its_status(service, body, code, status):
    found = service.send(EXTRACT, body)
    assert (found.code, found.json["status"]) == (code, status)
    assert (found.json["record"] is None) == bool(found.json["error"]) == (code != 200)


def test_a_batch_keeps_its_ids_and_fails_one_by_one(service):
    items = [
        {"id": "a", "html": html(10)},
        {"id": 7, "html": html(11, "SIMFAULTBADJSON")},
        {"id": "only a url", "url": "https://shop.example/lamp"},
        {"id": "typo", "hmtl": "<p>"},
        "text",
        {"markdown": "PAGE12X"},
    ]
    found = service.send(EXTRACT, {"items": items})
    assert found.code == 200
    assert [(item["id"], item["status"], item["record"]) for item in found.json["items"]] == [
        ("a", "valid", {"title": "PAGE10X"}),
        (7, "not_json", None),
        ("only a url", "rejected", None),
        ("typo", "rejected", None),
        (4, "rejected", None),
        (5, "valid", {"title": "PAGE12X"}),
    ]
    assert service.send(EXTRACT, {"items": []}).json == {"items": []}


def test_several_uploads_are_a_batch(service):
    found = service.upload(EXTRACT, ("a.html.gz", gzip.compress(html(13).encode())), ("b.md", b"PAGE14X")).json
    assert [(item["id"], item["record"]["title"]) for item in found["items"]] == [
        ("a.html.gz", "PAGE13X"),
        ("b.md", "PAGE14X"),
    ]


def test_a_pdf_is_one_record_or_one_for_each_page(service):
    document = text_pdf(["PAGE20X", *scans.LINES], ["PAGE21X", *scans.LINES])
    assert service.send(EXTRACT, document, "application/pdf").json["record"] == {"title": "PAGE20X"}
    by_page = service.send("/v1/extract/by_page", document, "application/pdf").json
    assert [page["record"]["title"] for page in by_page["pages"]] == ["PAGE20X", "PAGE21X"]


def test_a_dataset_with_from_is_served(service):
    assert service.send("/v1/extract/second", html(22)).json["record"] == {"name": "PAGE22X"}


def test_a_long_page_is_shortened(service):
    found = service.send(EXTRACT, "PAGE23X " + "word " * 20_000, "text/markdown").json
    assert (found["status"], found["input_truncated"]) == ("valid", True)


def test_a_doubtful_record_goes_to_the_second_server(service):
    grounded = service.send("/v1/extract/careful", html(24)).json
    invented = service.send("/v1/extract/careful", "A page that lacks the title.", "text/markdown").json
    assert [(found["model"], found["escalated"]) for found in (grounded, invented)] == [("m", False), ("big", True)]


def test_a_request_overrides_the_schema_and_instruction(service):
    schema = {"properties": {"sku": {"type": "string"}, "stock": {"type": "integer"}}}
    found = service.send(EXTRACT, {"markdown": "A lamp.", "schema": schema, "instruction": "PAGE30X"})
    assert found.json["record"] == {"sku": "PAGE30X", "stock": 7}
    assert service.send(EXTRACT, {"markdown": "A lamp.", "instruction": "PAGE31X"}).json["record"]["title"] == "PAGE31X"
    form = service.upload(EXTRACT, ("a.md", b"PAGE32X"), schema=json.dumps(schema))
    assert form.json["record"]["sku"] == "PAGE32X"
    strict = {"properties": {"sku": {"type": "string", "pattern": "^[0-9]+$"}}}
    assert service.send(EXTRACT, {"markdown": "PAGE33X", "schema": strict}).json["status"] == "off_schema"
    assert service.send(EXTRACT, html(34)).json["record"] == {"title": "PAGE34X"}


def test_an_overriding_schema_merges_the_parts_of_a_long_document(service):
    lines = [f"line {number} " + "of a long and tedious contract " * 3 for number in range(60)]
    pages = [[f"PAGE4{page}X", *lines] for page in range(3)]
    schema = {"properties": {"marks": {"type": "array", "items": {"type": "string"}}}}
    found = service.send(EXTRACT, {"file": base64.b64encode(text_pdf(*pages)).decode(), "schema": schema}).json
    assert found["status"] == "valid"
    assert found["record"]["marks"][0] == "PAGE40X" and len(found["record"]["marks"]) > 1


@pytest.mark.parametrize(
    ("path", "body", "content_type", "code", "said"),
    [
        ("/v1/extract/page", "<p>", "text/html", 404, "did you mean `pages`"),
        ("/v1/nothing", "<p>", "text/html", 404, "/docs"),
        (EXTRACT, None, None, 405, "/docs"),
        (f"{EXTRACT}?include_markdown=perhaps", "<p>", "text/html", 400, "include_markdown"),
        (EXTRACT, "a,b", "text/csv", 415, "text/csv is not a page; send text/html"),
        (EXTRACT, "html=a" + "&b=c" * 20, "application/x-www-form-urlencoded", 413, "20 fields"),
        (EXTRACT, "{", "application/json", 400, "not JSON"),
        (EXTRACT, "[" * 50_000, "application/json", 400, "not JSON"),
        (EXTRACT, "[]", "application/json", 400, "object"),
        (EXTRACT, gzip.compress(b"<p>text</p>" * 99)[:-12], "text/html", 400, "cut short"),
        (EXTRACT, "junk", "multipart/form-data; boundary=x", 400, "multipart"),
        (EXTRACT, "junk", "multipart/form-data", 400, "multipart"),
        (EXTRACT, {"html": 3}, None, 400, "`html`"),
        (EXTRACT, {"items": {}}, None, 400, "must be a list"),
        (EXTRACT, {"url": "https://shop.example/"}, None, 400, "nothing is fetched"),
        (EXTRACT, {"html": "<p>a", "schema": "product.json"}, None, 400, "`schema`"),
        (EXTRACT, {"html": "<p>a", "schema": {"type": "money"}}, None, 400, "not a valid JSON Schema"),
        (EXTRACT, {"html": "<p>a", "schema": {"$ref": "other.json"}}, None, 400, "nothing is fetched"),
        (EXTRACT, {"markdown": "a", "instruction": "word " * 3500}, None, 400, "shorten them"),
    ],
    ids=range(19),
)
def test_a_wrong_request_is_told_why(service, path, body, content_type, code, said):
    found = service.send(path, body, content_type)
    assert found.code == code and said in found.json["error"], found.text


@pytest.mark.parametrize("schema", [None, {"properties": {"title": {"type": "string"}}}])
def test_each_value_has_its_evidence_in_the_markdown_that_is_returned(service, schema):
    document = base64.b64encode(text_pdf(["The first page."], ["The lamp PAGE77X is brass."])).decode()
    found = service.send(f"{EXTRACT}?include_markdown=true", {"file": document, "schema": schema}).json
    [one] = found["evidence"]
    assert (one["field"], one["page"], one["quote"]) == ("title", 2, "PAGE77X") and 0 < one["confidence"] <= 1
    assert found["markdown"][one["start"] : one["end"]] == "PAGE77X"
    assert 0 < one["box"][0] < one["box"][2] < one["width"]
