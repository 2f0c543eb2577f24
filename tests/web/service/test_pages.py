import re

from playwright.sync_api import expect, sync_playwright

from tests.support import scans
from tests.support.browser import CHROMIUM, needs_chromium
from tests.support.service import html, serving, text_pdf

DROP = """files => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
    document.getElementById("drop").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def test_the_openapi_document_is_typed_and_whole(service):
    found = service.send("/openapi.json")
    schemas, extract = found.json["components"]["schemas"], found.json["paths"]["/v1/extract/{dataset}"]["post"]
    assert set(re.findall(r'"#/components/schemas/(\w+)"', found.text)) <= set(schemas)
    assert {"text/html", "text/markdown", "application/json"} <= set(extract["requestBody"]["content"])
    assert {"id", "status", "record"} <= set(schemas["Extraction"]["properties"])
    assert {"schema", "instruction", "items"} <= set(schemas["ExtractRequest"]["properties"])


@needs_chromium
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
        left, right = markdown.bounding_box(), page.locator("#result").bounding_box()
        assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"]

        long = "PAGE92X " + "A lamp for the desk. " * 2000
        page.evaluate(DROP, [["b.md", "💡 PAGE91X <b>stays text</b>"], ["c.md", "SIMFAULTBADJSON"], ["long.md", long]])
        expect(markdown).to_have_text("💡 PAGE91X <b>stays text</b>")
        assert markdown.locator("mark").all_text_contents() == ["PAGE91X"]
        expect(page.locator("#values")).to_contain_text(re.compile(r"title\s*PAGE91X\s*\d+%"))
        page.get_by_role("button", name="c.md").click()
        expect(page.get_by_role("status")).to_contain_text("not_json")
        expect(page.locator("#warnings")).to_be_hidden()
        page.get_by_role("button", name="long.md").click()
        expect(page.locator("#warnings")).to_contain_text("was cut")

        page.select_option("#route", label="OCR only")
        document = text_pdf(scans.LINES)
        page.set_input_files("#file", {"name": "d.pdf", "mimeType": "application/pdf", "buffer": document})
        expect(markdown).to_contain_text(scans.LINES[0])

        page.get_by_role("link", name="API", exact=True).click()
        expect(page.get_by_role("heading", name="POST /v1/ocr")).to_be_visible()
        expect(page.locator("#key")).to_contain_text("Authorization: Bearer")
    assert not faults and all(url.startswith(service.url) for url in fetched)


@needs_chromium
def test_the_key_is_kept_after_back(sandbox):
    expect.set_options(timeout=60_000)
    with (
        serving(sandbox, "--api-key", "sesame", ready=False) as service,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM) as browser,
    ):
        page = browser.new_page()
        page.goto(service.url)
        page.get_by_label("API key").fill("sesame")
        page.keyboard.press("Enter")
        expect(page.locator("#route")).to_contain_text("pages")
        page.get_by_role("link", name="API", exact=True).click()
        page.go_back()
        page.reload()
        expect(page.locator("#route")).to_contain_text("pages")
