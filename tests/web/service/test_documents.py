import base64
import os
import shutil
from urllib.parse import urlencode

import pytest
from PIL import Image

from pagemill.web.service.catalog import Catalog
from tests.support import scans
from tests.support.projects import Sandbox
from tests.support.service import finish, serving, text_pdf

needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="tesseract is not installed")
LEGACY = "/v1/api/ai/suya_ocr/"
SCAN = scans.encoded(scans.printed())
PDF = text_pdf(scans.LINES, ["The second page of this report"])
PDF64 = base64.b64encode(PDF).decode()


@needs_tesseract
def test_a_scan_gives_markdown_and_blocks(service):
    found = service.send("/v1/ocr", SCAN, "image/png").json
    [page] = found["pages"]
    assert scans.LINES[0] in found["markdown"] and scans.LINES[0] in page["blocks"][0]["text"]
    assert (page["page"], page["status"], len(page["blocks"][0]["box"])) == (1, "ok", 4)
    assert service.send("/v1/ocr?languages=nonesuch", SCAN, "image/png").code == 400


def test_a_blank_page_is_a_success_and_a_broken_one_is_not(service):
    blank = service.send("/v1/ocr", scans.encoded(Image.new("L", (300, 300), 255)), "image/png")
    broken = service.send("/v1/ocr", SCAN[:200], "image/png")
    assert [(found.code, found.json["status"]) for found in (blank, broken)] == [(200, "empty"), (422, "unreadable")]


@pytest.mark.parametrize("route", [LEGACY, "/v1/api/ai/suya_ocr_vllm/", "/v1/api/ai/suya_ocr_vllm"])
def test_the_legacy_routes_take_every_form(service, route):
    wrapped = base64.encodebytes(PDF).decode().rstrip("=\n")
    forms = [{"image": PDF64, "lang": "en"}, {"file": f"data:application/pdf;base64,{PDF64}"}, {"image": wrapped}]
    responses = [service.send(route, form) for form in forms]
    for fields in (urlencode({"lang": "en", "image": PDF64}), f"file={PDF64}"):
        responses.append(service.send(route, fields, "application/x-www-form-urlencoded"))
    for found in [*responses, service.upload(route, ("a.pdf", PDF)), service.upload(route, image=PDF64)]:
        assert (found.code, found.json["code"], found.json["message"]) == (200, 200, "success")
        assert found.json["data"]["text"].endswith("The second page of this report")
        assert found.json["data"]["blocks"][-1]["page"] == 2


@pytest.mark.parametrize(
    ("body", "code"),
    [({}, 400), ({"image": "https://shop.example/a.png"}, 400), ({"image": "aGVsbG8="}, 415), (None, 405)],
)
def test_legacy_errors_come_in_the_envelope(service, body, code):
    found = service.send(LEGACY, body)
    assert (found.code, found.json["code"], found.json["data"]) == (code, code, None)
    assert found.json["message"] != "success"


def test_a_path_is_never_read(service):
    (service.box.root / "scan").write_bytes(PDF)
    assert service.send(LEGACY, {"file": "scan"}).code == 415


def test_a_question_is_answered_with_a_confidence(service):
    forms = [
        service.send("/v1/ask?question=PAGE50X", SCAN, "image/png"),
        service.upload("/v1/ask", ("a.png", SCAN), question="PAGE50X"),
        service.send("/v1/ask", {"file": PDF64, "question": "PAGE50X", "page": 2}),
    ]
    assert [(found.json["answer"], found.json["page"]) for found in forms] == [("PAGE50X", page) for page in (1, 1, 2)]
    assert all(0 < found.json["confidence"] < 1 for found in forms)
    assert service.send("/v1/ask", SCAN, "image/png").code == 400
    assert service.send("/v1/ask?question=Who&page=3", PDF, "application/pdf").json["status"] == "unreadable"


def test_a_question_with_no_page_is_put_to_every_page(service):
    assert service.send("/v1/ask?question=PAGE51X", PDF, "application/pdf").json["answer"] == "PAGE51X"
    assert service.box.asked().count("PAGE51X") == 2


def test_ocr_uses_the_surya_server_where_there_is_one(tmp_path):
    box = Sandbox(tmp_path)
    box.settings["datasets"]["scans"] = {"task": "ocr", "source": "scans", "languages": "deu"}
    assert Catalog(box.project).for_ocr().languages == ["deu"]
    box.settings["servers"]["reader"] = box.simulated("surya", profile="surya")
    catalog = Catalog(box.project)
    assert (catalog.for_ocr().ocr, catalog.for_ocr("scans").ocr) == ("reader", "tesseract")
    assert catalog.servers_in_use() == ["main", "reader"]


@needs_tesseract
def test_a_project_with_no_server_serves_ocr_behind_its_key(tmp_path):
    box = Sandbox(tmp_path)
    box.settings = {"datasets": {"scans": {"task": "ocr", "source": "missing"}}}
    with serving(box, env=os.environ | {"PAGEMILL_API_KEY": "sesame"}) as service:
        for key in ({"Authorization": "Bearer sesame"}, {"X-API-Key": "sesame", "Host": "ocr.example"}):
            assert service.send(LEGACY, {"image": PDF64}, headers=key).json["code"] == 200
        assert service.send(LEGACY, {"image": PDF64}, headers={"Authorization": "Bearer sésame"}).json["code"] == 401
        assert [service.send(path).code for path in ("/metrics", "/v1/models", "/v1/datasets", "/")] == [401] * 3 + [
            200
        ]
        assert service.send("/v1/api/ai/suya_ocr_vllm/health").json["message"] == "success"
    assert "sesame" not in (tmp_path / "serve.log").read_text()


def test_it_says_at_the_start_that_it_cannot_read_scans(tmp_path):
    box = Sandbox(tmp_path)
    box.settings = {"datasets": {"scans": {"task": "ocr", "source": "missing", "languages": ["nonesuch"]}}}
    with serving(box) as service:
        assert "Scans will be refused" in (tmp_path / "serve.log").read_text()
        assert [service.send("/v1/ocr", file, "application/octet-stream").code for file in (PDF, SCAN)] == [200, 503]


@pytest.mark.surya
def test_blocks_of_concurrent_requests_fill_suryas_slots(tmp_path):
    box = Sandbox(tmp_path)
    box.settings = {
        "servers": {"surya": box.simulated("surya", speed=1, max_in_flight=16)},
        "datasets": {"scans": {"task": "ocr", "source": "missing", "ocr": "surya"}},
    }
    with serving(box) as service:
        found = [finish(sent) for sent in [service.begin("/v1/ocr", SCAN, "image/png") for _ in range(6)]]
    assert all("simulated block" in response.json["markdown"] for response in found)
    assert box.simulator_report()["peak_in_flight_per_replica"] == 16
