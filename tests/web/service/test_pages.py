import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import scans
from tests.support.service import html, text_pdf

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.getElementById("drop").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def test_the_openapi_document_is_typed_and_whole(service):
    found = service.send("/openapi.json")
    schemas, extract = found.json["components"]["schemas"], found.json["paths"]["/v1/extract/{dataset}"]["post"]
    assert set(re.findall(r'"#/components/schemas/(\w+)"', found.text)) <= set(schemas)
    assert {"text/html", "text/markdown", "application/json"} <= set(extract["requestBody"]["content"])
    assert {"id", "status", "record"} <= set(schemas["Extraction"]["properties"])
    assert {"schema", "instruction", "items"} <= set(schemas["ExtractRequest"]["properties"])


@pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")
def test_a_dropped_file_shows_its_markdown_and_record_side_by_side(service):
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        page, fetched, faults = browser.new_page(), [], []
        page.on("request", lambda request: fetched.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(service.url)
        markdown, record = page.locator("#markdown"), page.locator("#record")

        page.set_input_files("#file", {"name": "a.html", "mimeType": "text/html", "buffer": html(90).encode()})
        expect(record).to_contain_text('"title": "PAGE90X"')
        expect(markdown).to_contain_text("A brass lamp")
        left, right = markdown.bounding_box(), record.bounding_box()
        assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"]

        page.evaluate(DROP, ["b.md", "PAGE91X <b>stays text</b>"])
        expect(markdown).to_have_text("PAGE91X <b>stays text</b>")
        page.evaluate(DROP, ["c.md", "SIMFAULTBADJSON"])
        expect(page.get_by_role("status")).to_contain_text("not_json")

        page.select_option("#route", label="OCR only")
        document = text_pdf(scans.LINES)
        page.set_input_files("#file", {"name": "d.pdf", "mimeType": "application/pdf", "buffer": document})
        expect(markdown).to_contain_text(scans.LINES[0])

        page.get_by_role("link", name="API", exact=True).click()
        expect(page.get_by_role("heading", name="POST /v1/ocr")).to_be_visible()
    assert not faults and all(url.startswith(service.url) for url in fetched)
