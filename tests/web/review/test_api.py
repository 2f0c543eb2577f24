import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pagemill.project.loader import load_project
from pagemill.quality.corrections.log import standing_verdicts
from pagemill.stages.labels import Labels
from pagemill.stages.views import connect
from tests.support import scans
from tests.support.invoices import Invoices
from tests.support.reviewing import Reviewer, reviewing
from tests.support.simulator import wait_until


def test_a_verdict_leaves_the_queue_at_once_and_reaches_the_tables(invoices):
    page = "<!-- saved from url=(0026)https://www.shop.example/3 --><h1>Invoice INV-3</h1><p>Bolts are paid for.</p>"
    (invoices.root / "crawl/INV-3.html").write_text(page)
    invoices.said["INV-3"] = {"number": "INV-3", "total": 5}
    invoices.build()
    with reviewing(invoices.project) as reviewer:
        entries = reviewer.queue()
        assert len(entries) == 5 and entries == sorted(entries, key=lambda entry: entry["confidence"])
        assert {entry["field"] for entry in reviewer.queue(field="lines.amount")} == {"lines[2].amount"}
        assert reviewer.get("choices")["sites"][1] == {"name": "shop.example", "doubts": 1}
        assert len(reviewer.queue(site="(no address)")) == 4 and reviewer.queue(limit=2) == entries[:2]
        [entry] = reviewer.queue(site="shop.example")
        assert "no number" in reviewer.judge(entry, "correct", text="much").json()["error"]
        assert reviewer.judge(entry, "correct", text="1.234").ok
        assert reviewer.get("queue", site="shop.example")["total"] == 0
        assert [found["field"] for found in reviewer.get("find", text="HINGES")["entries"]] == ["lines[1].item"] * 2
        assert [found["id"] for found in reviewer.get("find", text="example/3")["entries"]] == [entry["id"]]
    assert [row["total"] for row in invoices.rows("records") if row["_corrected"]] == [1.234]
    assert len(invoices.rows("review")) == 4 and invoices.requests == 3


def test_accepting_a_list_keeps_the_corrections_in_it(invoices):
    invoices.judge("INV-1", "tags[0]", "gross", audit=True)
    with reviewing(invoices.project) as reviewer:
        [entry] = reviewer.get("find", text=invoices.id_of("INV-1"))["entries"]
        assert reviewer.judge(entry | {"index": 0, "field": "tags"}, "accept").ok
    assert invoices.records("INV-1")[0]["tags"] == ["gross", "rush"]
    assert [label.right for label in Labels(invoices.project, "pages").values()] == [False]


def test_two_windows_lose_nothing(invoices):
    work = invoices.build()
    with reviewing(invoices.project) as first, reviewing(invoices.project) as second:
        entry, *rest = first.queue(field="total") + first.queue(field="lines.amount")
        token = first.judge(entry, "correct", text="12").json()["token"]
        assert second.judge(entry, "accept", shown="77").status_code == 409
        assert second.judge(entry, "correct", text="13").ok
        assert first.post("undo", partition=entry["partition"], token=token).status_code == 409
        with ThreadPoolExecutor() as threads:
            windows = (Reviewer(one.url) for one in (first, second, first))
            assert all(threads.map(lambda window, one: window.judge(one, "absent").ok, windows, rest))
    assert Counter(verdict.value for verdict in standing_verdicts(work.store)) == {13: 1, None: 3}
    assert invoices.rows("review") == []


def test_corrections_that_came_back_are_first_and_can_be_answered(invoices):
    invoices.judge("INV-1", "number", "INV-0001")
    invoices.judge("INV-2", "lines[2].amount", 2)
    invoices.write_page("INV-1", "Paid.")
    invoices.said["INV-2"]["lines"].pop()
    invoices.build(where="true")
    with reviewing(invoices.project) as reviewer:
        unmatched, changed = sorted(reviewer.queue()[:2], key=lambda entry: entry["field"])
        assert "can no longer be matched" in unmatched["reason"] and "page has changed" in changed["reason"]
        assert reviewer.value(changed)["earlier"] == "INV-0001"
        assert reviewer.judge(changed, "accept").ok
        assert reviewer.post("dismiss", **{key: unmatched[key] for key in ("partition", "id", "doubt")}).ok
        assert len(reviewer.queue()) == 3
    assert {row["reason"] for row in invoices.rows("review")} == {"not found in the page"}


def test_an_audit_draws_every_value_once_whatever_was_reviewed_before(invoices):
    invoices.dataset |= {"records_from": "lines", "target_accuracy": 0.9}
    invoices.judge("INV-1", "total", None)
    invoices.judge("INV-2", "total", 12)
    invoices.judge("INV-1", "tags", ["net"])
    invoices.judge("INV-1", "due", "2026-01-31")  # It is no value of the model's.
    drawn = []
    with reviewing(invoices.project) as reviewer:
        while hand := reviewer.get("draws")["entries"]:
            assert reviewer.get("draws")["entries"] == hand
            drawn += hand
            for draw in hand:
                assert reviewer.judge(draw, "unsure" if draw["field"] == "number" else "accept", audit_of="").ok
        standing = {one["field"]: (one["labels"], one["right"]) for one in reviewer.get("standing")}
        assert reviewer.post("report").ok
    assert Counter(draw["field"] for draw in drawn) == (
        dict.fromkeys(("number", "total", "tags[0]", "tags[1]"), 2) | {"item": 6, "amount": 6}
    )
    assert (standing["total"], standing["number"], standing["item"]) == ((2, 0), (2, 0), (6, 6))
    assert standing["tags"] == (4, 3) and invoices.records("INV-1")[0]["tags"] == ["net"]
    assert [invoices.records(number)[0]["total"] for number in ("INV-1", "INV-2")] == [None, 12]


def test_only_a_value_that_was_dealt_is_a_label_and_doubt_has_no_part_in_the_draw(tmp_path, monkeypatch):
    invoices = Invoices(tmp_path, monkeypatch, count=12)
    invoices.build()
    with reviewing(invoices.project) as reviewer:
        hand = reviewer.get("draws", field="total")["entries"]
        other = next(one for one in reviewer.queue(field="total") if one["id"] not in {draw["id"] for draw in hand})
        assert reviewer.judge(other, "accept", audit_of="total").ok
        token = reviewer.judge(hand[0], "accept", audit_of="total").json()["token"]
        assert reviewer.get("draws", field="total")["entries"][:7] == hand[1:]
        assert list(Labels(invoices.project, "pages").audited()) == [(hand[0]["id"], "total")]
        assert reviewer.post("undo", partition=hand[0]["partition"], token=token).ok
        assert reviewer.get("draws", field="total")["entries"] == hand
    invoices.said = {number: record | {"total": 12} for number, record in invoices.said.items()}
    invoices.build(where="true")
    with reviewing(invoices.project) as reviewer:
        assert reviewer.get("draws", field="total")["entries"] == hand


def test_an_answer_is_corrected_beside_its_picture(invoices):
    scans.printed().save(invoices.root / "scan.png")
    (invoices.root / "questions.csv").write_text("image,question\nscan.png,What is the total?\n")
    invoices.dataset.clear()
    invoices.dataset |= {"task": "answer", "source": "questions.csv", "server": "main"}
    invoices.said = {"total": "77"}
    invoices.build()
    with reviewing(invoices.project) as reviewer:
        [entry] = reviewer.get("draws")["entries"]
        item = reviewer.judge(entry, "correct", text="12,00").json()["item"]
        assert (item["question"], item["has_image"], item["has_text"]) == ("What is the total?", True, False)
        query = {"partition": entry["partition"], "capture_id": item["capture_id"]}
        assert reviewer.session.get(f"{reviewer.api}/image", params=query).content.startswith(b"\xff\xd8")
    assert [(row["answer"], row["_corrected"]) for row in invoices.rows("records")] == [("12,00", ["answer"])]
    assert invoices.rows("extractions")[0]["output"] == "77"


def test_a_store_of_an_earlier_release_gets_its_evidence(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[2] / "formats/v1", tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("SIMULATOR_URL", "http://127.0.0.1:9/v1")
    with reviewing(load_project(tmp_path)) as reviewer:
        wait_until(lambda: not reviewer.get("queue")["unmade"], pause_s=0.5)
        assert reviewer.judge(reviewer.get("draws", field="price")["entries"][0], "correct", text="8").ok
        scanned = Reviewer(reviewer.url, "scans")  # It has pages, and no records.
        [entry] = scanned.get("find", text="invoice")["entries"]
        item = scanned.get("item", partition=entry["partition"], id=entry["id"])
        place = {"partition": entry["partition"], "capture_id": item["capture_id"], "page": 1}
        assert item["values"] == [] and "20417" in scanned.get("text", **place)
        assert scanned.session.get(f"{scanned.api}/image", params=place).ok
    with connect(load_project(tmp_path)) as connection:
        assert connection.sql("SELECT price FROM pages.records WHERE _corrected NOT NULL").fetchall() == [(8,)]


CALLERS = [
    ({}, 200),
    ({"Host": "shop.example"}, 403),
    ({"Origin": "http://localhost:1"}, 403),
    ({"Origin": "null"}, 403),
    ({"Sec-Fetch-Site": "same-site"}, 403),
    ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),
]


def test_another_site_cannot_write(invoices):
    with reviewing(invoices.project) as reviewer:
        body = {"partition": "2026-01-01-000001", "token": "none"}
        for headers, code in CALLERS:
            assert reviewer.session.post(f"{reviewer.api}/undo", json=body, headers=headers).status_code == code, (
                headers
            )


def test_with_a_key_nothing_is_open_but_the_form(invoices):
    with reviewing(invoices.project, "sesame") as reviewer:
        session, login = reviewer.session, f"{reviewer.url}/review/-/login"
        for path in ("/", "/reports/pages", "/review/pages/api/queue"):
            assert session.get(reviewer.url + path).status_code == 401
        assert session.get(f"{reviewer.api}/queue", headers={"Authorization": "Bearer sesame"}).ok
        assert session.post(login, {"key": "wrong"}).status_code == 401
        assert session.post(login, {"key": "sesame", "target": "//shop.example"}).url == f"{reviewer.url}/review"
        assert "sesame" not in str(session.cookies) and reviewer.queue() == []
        assert session.get(f"{reviewer.url}/reports/pages").ok
        assert session.get(f"{reviewer.url}/review/other").status_code == 404
    assert "PAGEMILL_API_KEY" in invoices.cli("review", "--host", "0.0.0.0", expect=2)


@pytest.mark.parametrize("verdict", [{"action": "correct", "text": "6"}, {"action": "absent"}, {"action": "accept"}])
def test_an_undone_value_has_its_own_evidence_before_the_tables_follow(invoices, monkeypatch, verdict):
    invoices.said["INV-1"]["total"] = 12
    entry = {"partition": next(iter(invoices.build().plan.entries())), "id": invoices.id_of("INV-1")}
    entry |= {"index": 0, "field": "total"}
    with reviewing(invoices.project) as reviewer:
        before, token = reviewer.value(entry), reviewer.judge(entry, **verdict).json()["token"]
    monkeypatch.setattr("pagemill.web.review.desk.catch_up", lambda _work, keys: keys)
    with reviewing(invoices.project) as reviewer:
        assert reviewer.post("undo", partition=entry["partition"], token=token).ok
        assert reviewer.value(entry) == before and before["start"] and before["confidence"] < 1
