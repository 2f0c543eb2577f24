import json
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pyarrow.parquet as pq
import pytest
from pydantic import BaseModel

from pagemill.errors import UsageError
from pagemill.stages.corrections import catch_up, take_file
from pagemill.stages.exports import source_of
from pagemill.stages.training import TrainingSet
from pagemill.store.export import spreadsheet
from pagemill.store.export.files import write_file
from tests.support.scans import pdf, text_at
from tests.support.stepped import by_page, echoing, reply_in, write_code, write_pages


class Jug(BaseModel):
    name: str
    price: Decimal
    code: int = 0
    day: date | None = None
    tags: list[str] = []


def test_a_workbook_has_typed_cells_and_its_text_stays_text(sandbox, asked, monkeypatch):
    texts = ["=1+1", "#N/A", "007", "bell\a", "x" * 40_000]
    write_pages(sandbox, **{str(at): {"name": text, "price": 1} for at, text in enumerate(texts)})
    write_pages(sandbox, typed={"name": "a", "price": "19.99", "code": 2**60, "day": "2026-03-04", "tags": ["b"]})
    sandbox.settings["servers"]["main"]["context_tokens"] = 100_000
    sandbox.dataset["schema"] = Jug.model_json_schema()
    sandbox.build()
    source = source_of(sandbox.project, "pages").only(["NAME", "price", "code", "day", "tags", "_incomplete"])
    assert write_file(source, sandbox.root / "out.xlsx") == 6
    header, *rows, typed = openpyxl.load_workbook(sandbox.root / "out.xlsx").active.iter_rows()
    assert [cell.value for cell in header] == ["name", "price", "code", "day", "tags", "_incomplete"]
    assert [(row[0].value, row[0].data_type) for row in rows] == [
        (text, "s") for text in (*texts[:3], "bell\ufffd", "x" * 32_766 + "…")
    ]
    assert [cell.value for cell in typed] == ["a", 19.99, str(2**60), datetime(2026, 3, 4), '["b"]', False]

    for suffix in ("csv", "jsonl", "parquet"):
        write_file(source.only(["price"]), sandbox.root / f"out.{suffix}")
    assert (sandbox.root / "out.csv").read_text().split()[-2:] == ["1", "19.99"]
    assert (sandbox.root / "out.jsonl").read_text().split()[-1] == '{"price":19.99}'
    assert sum(pq.read_table(sandbox.root / "out.parquet")["price"].to_pylist()) == Decimal("24.99")
    monkeypatch.setattr(spreadsheet, "MOST_ROWS", 5)
    with pytest.raises(UsageError, match=r"has 6 rows, and a sheet of Excel holds 5; export to \.parquet"):
        write_file(source, sandbox.root / "more.xlsx")
    assert not (sandbox.root / "more.xlsx").exists()
    with pytest.raises(UsageError, match="no column `prise`; did you mean `price`"):
        source.only(["prise"])


def test_latest_has_the_newest_record_of_each_address(sandbox, asked):
    visits = [("a", "2026-01-01", 1), ("a", "2026-02-01", 2), ("b", "2026-01-01", 3)]
    rows = (
        {"url": f"https://shop.example/{page}", "day": day, "markdown": f'REPLY {{"price": {price}}}'}
        for page, day, price in visits
    )
    (sandbox.root / "crawl/visits.jsonl").write_text("\n".join(map(json.dumps, rows)))
    sandbox.dataset["time_column"] = "day"
    sandbox.build()
    sandbox.cli("export", "pages", "--table", "latest", "--columns", "price, _stale", "--to", "latest.parquet")
    assert pq.read_table(sandbox.root / "latest.parquet").to_pydict() == {"price": [2, 3], "_stale": [False] * 2}


@pytest.mark.parametrize("keys", [{"input": "both"}, {"task": "answer", "questions": "What?", "schema": None}])
def test_a_training_example_has_the_image_that_was_shown(sandbox, asked, keys):
    (sandbox.root / "crawl/offer.pdf").write_bytes(pdf(text_at(72, 700, "One Kettle for 1 euro, while stocks last.")))
    sandbox.dataset |= keys
    sandbox.build()
    [chat] = TrainingSet(sandbox.project, "pages")
    assert chat[:-1] == asked[0]["messages"]
    assert chat[-2]["content"][0]["type"] == "image_url"


def test_training_examples_are_the_served_prompts_with_the_best_known_answers(sandbox):
    def reply(body):
        """It invents the price of some pages."""
        text, record = str(body), json.loads(reply_in(body))
        return json.dumps(record | {"price": 77} if any(word in text for word in ("wrong", "gold")) else record)

    names = ("right", "wrong", "wrong_mended", "gold", "hidden")
    write_pages(sandbox, **{name: {"name": name, "price": 5} for name in names})
    (sandbox.root / "crawl/copy.md").write_text((sandbox.root / "crawl/gold.md").read_text())
    (sandbox.root / "gold.csv").write_text("file,price\ncrawl/gold.md,5\n")
    write_code(sandbox, "steps.py", "def redact(text, item): return text.replace('hidden', 'Page')")
    sandbox.dataset |= {"gold": "gold.csv", "before": "steps.py:redact"}
    with echoing(sandbox, reply) as asked:
        work = sandbox.build()
    ids = {name: row["id"] for name, row in by_page(sandbox.rows("extractions")).items()}
    fixes = f"id,field,value\n{ids['wrong_mended']},price,5\n{ids['hidden']},name,hidden\n{ids['copy']},price,5\n"
    (sandbox.root / "fixes.csv").write_text(fixes)
    take_file(work, str(sandbox.root / "fixes.csv"))
    catch_up(work, work.plan.entries())

    shown = sandbox.cli("export", "pages", "--for-training", "--to", "train.jsonl")
    chats = [json.loads(line)["messages"] for line in (sandbox.root / "train.jsonl").read_text().splitlines()]
    assert all(chat[:-1] in [body["messages"] for body in asked] for chat in chats)
    answers = [{"role": "assistant", "content": f'{{"name": "{name}", "price": 5}}'} for name in names]
    assert [chat[-1] for chat in chats] == [answers[0], answers[2]]
    assert "Left out: 2 in gold, 1 with an answer that `before` hides, 1 in review." in shown
    with_gold = [chat[-1] for chat in TrainingSet(sandbox.project, "pages", with_gold=True)]
    assert with_gold == [answers[3], answers[0], answers[2]]
