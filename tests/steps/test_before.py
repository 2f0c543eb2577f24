import json
import shutil

import pytest
from fastapi.testclient import TestClient

import pagemill
from pagemill.capacity.bench import run_bench
from pagemill.capacity.evaluate import evaluate
from pagemill.capacity.preview import preview
from pagemill.errors import UsageError
from pagemill.stages.training import TrainingSet
from pagemill.stages.work import Work
from pagemill.store.planner import extend_plan
from pagemill.web.service.app import create_app
from pagemill.web.service.settings import ServiceSettings
from tests.support import office
from tests.support.gateways import completion, hosted_api
from tests.support.scans import pdf, text_at
from tests.support.stepped import NAMED, by_page, write_code, write_pages

SECRET = "Ann Quill"
TEXT = f"The Kettle was sold to {SECRET} for 24.50 on Monday."
REDACT = f"def redact(text, item): return text.replace({SECRET!r}, '[NAME]')"
HTML = f'<link rel="canonical" href="https://shop.example/Ann%20Quill"><h1>Order</h1><p>{TEXT}</p>'
FILES = {
    "a.html": HTML.replace("%20Quill", "").encode(),
    "b.md": TEXT.encode(),
    "c.pdf": pdf(text_at(72, 700, TEXT), text_at(72, 700, TEXT)),
    "d.docx": office.docx(TEXT),
    "e.eml": office.mail(TEXT, [("f.xlsx", office.xlsx(TEXT))]),
    "g.md": f"{TEXT}\n\n".encode() * 60,
    "h.jsonl": json.dumps({"url": "https://shop.example/Ann%20Quill", "markdown": TEXT}).encode(),
}


def test_no_way_in_shows_a_server_a_redacted_word(sandbox, monkeypatch):
    for name, data in FILES.items():
        (sandbox.root / "crawl" / name).write_bytes(data)
    write_code(sandbox, "steps.py", REDACT)
    (sandbox.root / "gold.csv").write_text("file,name\ncrawl/d.docx,Kettle\ncrawl/c.pdf,Kettle\n")
    monkeypatch.chdir(sandbox.root)
    keys = {"before": "steps.py:redact", "prompt_template": "{url}\n{markdown}", "second_read": True}
    keys |= {"max_input_tokens": 900}
    seen = []

    def respond(body, _headers):
        seen.append(json.dumps(body))
        return completion('{"name": "Kettle", "price": 99}')  # The price is in no page, so each item escalates.

    def serve():
        with TestClient(create_app(sandbox.project, ServiceSettings()), "http://127.0.0.1") as client:
            for own in ({}, {"schema": NAMED, "instruction": "Look."}):
                page = {"markdown": TEXT, "url": "https://shop.example/Ann%20Quill"}
                reply = client.post("/v1/extract/pages?markdown=true", json=page | own).json()
                assert reply["status"] == "valid"

    with hosted_api(respond) as url:
        server = {"model": "m", "url": url, "max_in_flight": 2}
        sandbox.settings["servers"] = {"main": server, "large": server | {"model": "l"}}
        sandbox.dataset |= keys | {"schema": NAMED, "escalate_to": "large", "gold": "gold.csv"}
        sandbox.dataset["variants"] = {"terse": {"system_prompt": "Be terse."}}
        callers = {
            "backfill": sandbox.build,
            "preview": lambda: preview(sandbox.project, "pages", 20),
            "bench": lambda: run_bench(sandbox.project, "pages", None, 8),
            "eval": lambda: evaluate(sandbox.project, "pages"),
            "service": serve,
            "python": lambda: list(pagemill.extract("crawl", NAMED, server=server, escalate_to=server, **keys)),
        }
        for caller, call in callers.items():
            seen.clear()
            call()
            assert any("[NAME]" in body for body in seen), caller
            assert [body for body in seen if "Quill" in body] == [], caller
    assert all(row["escalated"] for row in sandbox.rows("extractions"))
    pages = {(row["capture_id"], row["page"]): row["markdown"] for row in sandbox.rows("markdown")}
    assert sum(SECRET in text for text in pages.values()) == len(pages) == 9
    names = [row for row in sandbox.rows("evidence") if row["field"] == "name"]
    assert {pages[row["id"], row["page"]][row["start"] : row["end"]] for row in names} == {"Kettle"}


def test_a_changed_before_asks_only_about_text_that_changed(sandbox, asked):
    write_pages(sandbox, **{name: {"name": name} for name in ("plain", SECRET, "skip", "broken")})
    sandbox.build()
    sandbox.stop()
    shutil.rmtree(sandbox.root / ".pagemill")  # with the stored replies
    steps = """
        from words import HIDDEN

        def redact(text, item):
            if "broken" in item.source:
                return {}["key"]
            return None if "skip" in text else text.replace(HIDDEN, "someone")
    """
    write_code(sandbox, "steps.py", steps)
    write_code(sandbox, "words.py", f"HIDDEN = {SECRET!r}")
    sandbox.dataset["before"] = "steps.py:redact"
    asked.clear()
    sandbox.build()
    assert {name: (row["status"], row["error"]) for name, row in by_page(sandbox.rows("extractions")).items()} == {
        "plain": ("valid", None),
        SECRET: ("valid", None),
        "skip": ("skipped", "left out by `before`"),
        "broken": ("unreadable", "`before` failed: steps.py, line 5: KeyError: 'key'"),
    }
    assert len(asked) == 1
    assert [SECRET in json.dumps(chat) for chat in TrainingSet(sandbox.project, "pages")] == [False]

    write_code(sandbox, "words.py", "HIDDEN = 'plain'")
    sandbox.build()
    assert {row["name"] for row in sandbox.rows("records")} == {"someone", SECRET}


def test_a_schedule_heeds_a_before_that_no_run_has_taken_up(sandbox, asked):
    write_pages(sandbox, first={"name": "first"})
    sandbox.build()
    write_code(sandbox, "steps.py", REDACT)
    write_pages(sandbox, second={"name": SECRET})
    sandbox.dataset["before"] = "steps.py:redact"
    [entry] = extend_plan(sandbox.project, "pages")
    Work(sandbox.project, "pages").build("records", entry.key)
    assert (len(asked), SECRET in json.dumps(asked)) == (2, False)


@pytest.mark.parametrize(
    ("datasets", "message"),
    [
        ({"pages": {"task": "answer", "questions": ["Who?"], "source": "crawl"}}, "shown images"),
        ({"pages": {"schema": NAMED, "source": "crawl", "input": "image"}}, "shown images"),
        ({"pages": {"schema": NAMED, "source": "crawl", "input": "both"}}, "shown images"),
        ({"pages": {"schema": NAMED, "source": "crawl", "ocr": "main"}}, "OCR server `main`"),
        ({"pages": {"schema": NAMED, "source": "crawl", "ocr": "main", "ocr_mode": "markdown"}}, "OCR server `main`"),
        (
            {"scans": {"task": "ocr", "source": "crawl", "ocr": "main"}, "pages": {"schema": NAMED, "from": "scans"}},
            "OCR server `main`",
        ),
        ({"pages": {"schema": NAMED, "source": "crawl", "variants": {"v": {"ocr": "main"}}}}, "variant `v`.*OCR"),
    ],
)
def test_a_setup_that_would_bypass_it_is_refused(sandbox, datasets, message):
    sandbox.settings["datasets"] = datasets | {"pages": datasets["pages"] | {"before": "steps.py:redact"}}
    with pytest.raises(UsageError, match=rf"line \d+: .*{message}"):
        _ = sandbox.project
