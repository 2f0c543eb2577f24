"""`input: image` and `both`."""

import base64
import io
import json

import pytest
from PIL import Image

from pagemill.convert.ocr import availability
from pagemill.errors import UsageError
from pagemill.stages.definition import define, pinned
from tests.support.gateways import completion, hosted_api
from tests.support.scans import encoded, pdf, printed, text_at

SCHEMA = {"type": "object", "properties": {"sizes": {"type": "array", "items": {"type": "integer"}}}}


def shown(body):
    """The size of each image, and the text."""
    content = body["messages"][-1]["content"]
    if isinstance(content, str):
        return [], content
    data = [base64.b64decode(part["image_url"]["url"].partition(",")[2]) for part in content[:-1]]
    return [Image.open(io.BytesIO(one)).size for one in data], content[-1]["text"]


@pytest.fixture
def seer(sandbox):
    """A project whose model takes `most` images at once, and replies with their widths."""
    sandbox.seen, sandbox.most = [], 64

    def respond(body, _):
        sizes, text = shown(body)
        if len(sizes) > sandbox.most:
            return 400, {"error": {"message": f"At most {sandbox.most} image(s) may be provided in one prompt."}}, {}
        sandbox.seen.append((sizes, text))
        return completion(json.dumps({"sizes": [width for width, _ in sizes]}))

    with hosted_api(respond) as url:
        sandbox.settings["servers"]["main"] = {"model": "m", "url": url}
        sandbox.dataset |= {"schema": SCHEMA, "input": "image", "instruction": "Measure it.", "dpi": 72}
        yield sandbox


def add(project, name, data):
    (project.root / "crawl" / name).write_bytes(data)


def leaves(count, **options):
    return pdf(*(text_at(50, 700, f"This is leaf {number}") for number in range(count)), **options)


def test_scans_go_as_upright_images_and_other_files_as_text(seer):
    add(seer, "turned.png", encoded(printed().rotate(90, expand=True)))
    add(seer, "wordless.png", encoded(Image.new("RGB", (300, 200), "teal")))
    add(seer, "locked.pdf", leaves(2, password="sesame"))
    add(seer, "note.md", b"A note.")
    add(seer, "sheet.rtf", rb"{\rtf1\ansi A letter.\par}")
    add(seer, "broken.pdf", leaves(1)[:80])
    seer.dataset["pdf_password"] = "sesame"
    seer.build()
    images = [[(300, 200)], [(612, 792)] * 2, [(900, 420)]]
    assert sorted(seer.seen) == [([], "A letter."), ([], "A note."), *((sizes, "Measure it.") for sizes in images)]
    rows = seer.rows("extractions")
    assert sorted(row["status"] for row in rows) == ["unreadable", *["valid"] * 5]
    assert [row["error"] for row in rows if row["status"] == "valid"] == [None] * 5


@pytest.mark.parametrize(("keys", "most", "requests"), [({}, 64, 2), ({}, 1, 19), ({"unit": "page"}, 64, 19)])
def test_every_page_is_shown_once_with_its_own_text(seer, keys, most, requests):
    add(seer, "long.pdf", leaves(19))
    seer.dataset |= {"input": "both", "dpi": 20, **keys}
    seer.most = most
    seer.build()
    assert len(seer.seen) == requests
    assert all(len(sizes) == text.count("leaf") for sizes, text in seer.seen)
    assert sorted(int(word) for _, text in seer.seen for word in text.split() if word.isdigit()) == [*range(19)]
    assert sum(len(row["sizes"]) for row in seer.rows("records")) == 19


def test_a_row_is_current_while_its_image_is_the_same(seer):
    for shade, requests in (("teal", 1), ("teal", 1), ("navy", 2)):
        add(seer, "wordless.png", encoded(Image.new("RGB", (300, 200), shade)))
        seer.build()
        assert len(seer.seen) == requests
    seer.dataset["max_pixels"] = 15_000
    seer.build()
    assert seer.seen[-1][0] == [(150, 100)]


def test_the_model_sees_a_scan_on_a_machine_with_no_tesseract(seer, monkeypatch):
    monkeypatch.setattr(availability, "tesseract_program", lambda: None)
    add(seer, "scan.png", encoded(printed()))
    seer.dataset["prompt_template"] = "Look: {schema}"
    seer.build()
    [page], [row] = seer.rows("markdown"), seer.rows("extractions")
    assert (page["status"], row["status"], row["error"]) == ("empty", "valid", None)
    assert "needs tesseract" in page["error"] and seer.seen[0][1].startswith("Look: {")


def test_a_text_too_long_for_its_image_is_shortened_and_the_page_is_shown_once(seer):
    add(seer, "dense.pdf", pdf("".join(text_at(50, 760 - 12 * row, f"Row {row} of many words") for row in range(60))))
    seer.dataset |= {"input": "both", "max_input_tokens": 300}
    seer.build()
    assert (len(seer.seen), seer.rows("extractions")[0]["input_truncated"]) == (1, True)


def test_the_server_gets_a_profile_that_takes_images(sandbox):
    assert sandbox.project.server("main").default_profile == "text"
    sandbox.dataset["input"] = "both"
    assert sandbox.project.server("main").default_profile == "documents"
    sandbox.server["profile"] = "text"
    with pytest.raises(UsageError, match="keeps `main` from seeing images"):
        _ = sandbox.project
    sandbox.settings["datasets"]["pages"] = {"task": "ocr", "source": "crawl", "ocr": "main", "ocr_mode": "markdown"}
    assert sandbox.project.server("main").default_profile == "documents"


def test_a_server_named_rapidocr_is_still_that_server(sandbox):
    sandbox.dataset["ocr"] = "rapidocr"
    assert sandbox.project.dataset("pages").ocr_server is None
    sandbox.settings["servers"]["rapidocr"] = sandbox.simulated("surya")
    project = sandbox.project
    assert pinned(project, "pages", define(project, "pages")).dataset("pages").ocr_server == "rapidocr"
    assert project.server("rapidocr").default_profile == "surya"
