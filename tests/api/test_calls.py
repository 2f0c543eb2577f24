import subprocess
import sys
import threading
from decimal import Decimal
from textwrap import dedent

import nbformat
import psutil
import pytest
from nbclient import NotebookClient
from pydantic import BaseModel, field_validator

import pagemill
from benchmarks.harness import processes_in
from pagemill.errors import ServerError, UsageError
from tests.support import office
from tests.support.scans import encoded, pdf, printed, text_at
from tests.support.sources import http, record
from tests.support.stepped import NAMED, echoing, reply_in, write_pages


class Product(BaseModel):
    name: str
    price: Decimal

    @field_validator("name")
    @classmethod
    def titled(cls, name):
        if name == "nameless":
            raise ValueError("it needs a name")
        return name.title()


@pytest.fixture
def server(sandbox, asked, monkeypatch):
    monkeypatch.chdir(sandbox.root)
    return sandbox.settings["servers"]["main"]


def children():
    return {one.pid for one in psutil.Process().children(recursive=True) if one.status() != psutil.STATUS_ZOMBIE}


def test_mixed_files_give_typed_records_with_evidence_and_each_failure_its_cause(sandbox, server, asked):
    write_pages(sandbox, a={"name": "<b>jug", "price": "19.99"}, b={"name": "nameless", "price": 1}, c={"name": "no"})
    (sandbox.root / "crawl/d.pdf").write_bytes(pdf(text_at(72, 700, "A Kettle for 1 euro.")))
    (sandbox.root / "crawl/e.docx").write_bytes(office.docx("A Kettle, sold out."))
    (sandbox.root / "crawl/f.pdf").write_bytes(b"%PDF-1.4 broken")
    before = children()

    def in_stock(product, item):
        return None if item.source.endswith(".docx") else product

    results = pagemill.extract(sandbox.root / "crawl", Product, after=in_stock, **server)
    a, b, _, d, *_ = items = list(results)
    assert [item.status for item in items] == ["valid", "off_schema", "off_schema", "valid", "skipped", "unreadable"]
    assert a.record == Product(name="<B>Jug", price=Decimal("19.99"))
    assert (b.record, "test_calls.py, line" in b.error) == (None, True)
    assert next((one.field, one.quote, one.page, len(one.box)) for one in d.evidence) == ("name", "Kettle", 1, 4)
    assert "<mark>&lt;b&gt;jug</mark>" in a._repr_html_()
    requests = len(asked)
    assert results.to_arrow().select(["_id", "price"]).to_pylist() == [
        {"_id": a.id, "price": Decimal("19.99")},
        {"_id": d.id, "price": 1},
    ]
    assert (len(asked), children() - before) == (requests, set())


def test_items_come_while_others_wait_and_leaving_the_loop_stops_the_work(sandbox):
    write_pages(sandbox, **{f"{number:02}": {"name": str(number)} for number in range(40)})
    first_is_out, before = threading.Event(), children()

    def reply(body):
        assert "Page 00" in str(body) or first_is_out.wait(120)
        return reply_in(body)

    with echoing(sandbox, reply) as asked:
        results = pagemill.extract(sandbox.root / "crawl", NAMED, server=sandbox.settings["servers"]["main"])
        for item in results:
            assert item.record == {"name": "0"}
            break
        assert children() - before == set()
        first_is_out.set()
        assert [item.record["name"] for item in results] == list(map(str, range(40)))
    assert sum("Page 00" in str(body) for body in asked) == 1


def test_an_item_says_that_its_page_lost_its_end(sandbox, server):
    for name, words in (("long", 3000), ("short", 3)):
        (sandbox.root / f"crawl/{name}.md").write_text("Kettle " * words)
    items = pagemill.extract(sandbox.root / "crawl", Product, max_input_tokens=500, **server)
    assert [(item.status, item.input_truncated) for item in items] == [("valid", True), ("valid", False)]


def test_a_revisit_has_the_text_of_its_original(sandbox):
    page = http(b"<h1>Kettle</h1><p>It boils water.</p>")
    visits = [record(page, "https://shop.example/a", "response", "WARC-Payload-Digest: sha1:A")]
    for url, digest in (("b", "A"), ("c", "OTHER")):
        visits.append(
            record(http(b""), f"https://shop.example/{url}", "revisit", f"WARC-Payload-Digest: sha1:{digest}")
        )
    (sandbox.root / "crawl.warc").write_bytes(b"".join(visits))
    a, b, c = pagemill.to_markdown(sandbox.root / "crawl.warc")
    assert ("It boils water." in b.markdown, b.url, b.id != a.id) == (True, "https://shop.example/b", True)
    assert c.status == "skipped"


def test_ask_and_to_markdown(sandbox):
    (sandbox.root / "crawl/scan.png").write_bytes(encoded(printed()))
    (offer := sandbox.root / "offer.pdf").write_bytes(
        pdf(text_at(72, 700, "The first page of it."), text_at(72, 700, "And the second."))
    )
    with echoing(sandbox, lambda body: "Wren."):
        [item] = pagemill.ask(sandbox.root / "crawl", "Who?", **sandbox.settings["servers"]["main"])
    assert (item.question, item.record.answer, item.record["confidence"]) == ("Who?", "Wren", None)
    pages = pagemill.to_markdown([offer])
    assert [(page.source, page.page, page.status) for page in pages] == [(str(offer), 1, "ok"), (str(offer), 2, "ok")]
    assert pages.to_arrow()["markdown"].to_pylist() == ["The first page of it.", "And the second."]


@pytest.mark.parametrize(
    ("source", "keys", "message"),
    [
        ("absent", {}, "absent"),
        ("crawl", {"instrution": "x"}, "unknown key `instrution`; did you mean `instruction`"),
        ("crawl", {"model": None}, "Give `model` too"),
        ("crawl", {"schedule": "0 3 * * *"}, "project file"),
        ("crawl", {"records_from": "name"}, "no array property"),
        ("crawl", {"before": lambda text: text}, "two arguments"),
        (
            "crawl",
            {"before": lambda text, item: text, "ocr": {"model": "s", "url": "http://127.0.0.1:9"}},
            "OCR server",
        ),
    ],
)
def test_a_wrong_argument_is_refused_at_the_call(server, source, keys, message):
    with pytest.raises(UsageError, match=message):
        pagemill.extract(source, NAMED, **server | keys)


def test_a_server_that_cannot_serve_is_an_error_and_leaves_nothing(sandbox):
    write_pages(sandbox, a={})
    before = children()
    with pytest.raises(ServerError):
        list(pagemill.extract(sandbox.root / "crawl", NAMED, server={"model": "m", "command": ["false"]}))
    assert children() - before == set()


def test_a_script_with_no_guard_may_end_inside_its_loop(sandbox, server):
    write_pages(sandbox, **{str(number): {"name": "jug", "price": number} for number in range(30)})
    script = f"""
        import sys
        import pagemill
        assert not {{"pydantic", "pyarrow"}} & sys.modules.keys()
        from pydantic import BaseModel

        class Product(BaseModel):
            name: str

        items = iter(pagemill.extract("crawl", Product, **{server}))
        print(repr(next(items).record), sorted({{"dagster", "torch"}} & sys.modules.keys()))
    """
    (sandbox.root / "script.py").write_text(dedent(script))
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, timeout=200)
    assert (done.returncode, done.stdout) == (0, "Product(name='jug') []\n"), done.stderr
    assert ("/30" in done.stderr, "Traceback" in done.stderr) == (True, False)
    assert [one for one in processes_in(sandbox.root) if one.pid != psutil.Process().pid] == []


def test_a_notebook_gets_typed_records_and_shows_their_evidence(sandbox, server):
    write_pages(sandbox, jug={"name": "Jug", "price": 19.99})
    cells = f"""
        import asyncio, decimal, pagemill, psutil, pydantic
        assert asyncio.get_running_loop().is_running()
        class Product(pydantic.BaseModel):
            name: str
            price: decimal.Decimal
        def shout(text, item):
            return text.replace("Jug", "JUG")
        [item] = pagemill.extract("crawl", Product, before=shout, **{server})
        print(repr(item.record), psutil.Process().children())
        ---
        item
    """
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, dedent(cells).split("---"))))
    NotebookClient(notebook, timeout=250, startup_timeout=200).execute()
    printed_text = "".join(one["text"] for one in notebook.cells[0].outputs if one.get("name") == "stdout")
    assert printed_text == "Product(name='JUG', price=Decimal('19.99')) []\n"
    assert "<mark>19.99</mark>" in notebook.cells[1].outputs[0]["data"]["text/html"]


def test_a_caller_that_is_killed_leaves_no_model_running(sandbox):
    write_pages(sandbox, a={"name": "jug"}, b={"name": "mug"})
    script = f"""
        import signal
        import pagemill

        for item in pagemill.extract("crawl", {NAMED}, server={sandbox.settings["servers"]["main"]}):
            print(flush=True)
            signal.pause()
    """
    with subprocess.Popen([sys.executable, "-c", dedent(script)], cwd=sandbox.root, stdout=subprocess.PIPE) as caller:
        caller.stdout.readline()
        started = psutil.Process(caller.pid).children(recursive=True) + processes_in(sandbox.root)
        assert any("vllm_sim" in " ".join(one.cmdline()) for one in started)
        caller.terminate()
    assert [one for one in psutil.wait_procs(started, 60)[1] if one.status() != psutil.STATUS_ZOMBIE] == []
