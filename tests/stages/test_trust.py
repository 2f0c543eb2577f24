import random
import shutil

import pytest

from pagemill.pipelines.cli.status import summary_lines
from pagemill.quality.corrections.giving import judgings
from pagemill.quality.corrections.log import append
from pagemill.report.totals import dataset_totals
from pagemill.stages.corrections import fields_of
from pagemill.stages.labels import Labels
from pagemill.stages.trust import settle
from pagemill.stages.work import Work
from tests.support.scripted import Scripted

NUMBER, TEXT = {"type": "number"}, {"type": "string"}
PAGES, WRONG = 120, range(100, 120, 2)


@pytest.fixture(scope="module")
def answered(tmp_path_factory):
    """The model is sure of the first 90 pages and right on them. Where it errs it gives the old price."""
    shop, chance = Scripted(tmp_path_factory.mktemp("shop") / "first", price=NUMBER), random.Random(0)
    shop.dataset["partition_size"] = 50
    for number in range(PAGES):
        sure = chance.uniform(0.97, 0.999) if number < 90 else chance.uniform(0.55, 0.8)
        record = {"price": number + 0.75 + 200 * (number in WRONG)}
        shop.page(number, f"Price ${number + 0.75}\n\nPrice ${number + 200.75}", record, price=sure)
    with shop.serving():
        shop.build()
    return shop


@pytest.fixture
def shop(answered, tmp_path):
    """A copy in another place, with no server: a request would fail the test."""
    shutil.copytree(answered.root, tmp_path / "moved")
    moved = Scripted(tmp_path / "moved")
    moved.dataset = dict(answered.dataset)
    moved.settings = answered.settings | {"datasets": {"pages": moved.dataset}}
    return moved


def label(shop, numbers):
    shop.label({number: {"price": number + 0.75} for number in numbers})


def judge(shop, numbers, audit):
    work, ids = Work(shop.project, "pages"), {row["id"]: key[0] for key, row in shop.by_page("evidence").items()}
    for key in work.plan.entries():
        for id_, item in judgings(
            fields_of(work), work.store, key, [id_ for id_ in ids if ids[id_] in numbers]
        ).items():
            item.give(item.path(0, "price"), ids[id_] + 0.75, audit)
            append(work.store, item.new)


def test_the_tables_follow_the_labels_and_the_target_with_no_request(shop):
    assert shop.rows("review") == []
    assert shop.cli("report", "pages").strip().endswith("report.html")
    shop.dataset["target_accuracy"] = 0.9
    unlabelled = shop.report()["quality"]["accepted"]["price"]
    assert (unlabelled["share"], unlabelled["at_least"], unlabelled["labels_needed"]) == (0, None, 29)
    assert len(shop.rows("review")) == PAGES

    label(shop, range(20))
    assert shop.report()["quality"]["accepted"]["price"]["labels_needed"] == 9
    assert "more labels needed to show `target_accuracy`: price 9" in shop.cli("report", "pages")

    label(shop, range(0, PAGES, 2))
    report, evidence, review = shop.report(), shop.by_page("evidence"), shop.by_page("review")
    accepted = report["quality"]["accepted"]["price"]
    taken = {key for key, row in evidence.items() if row["confidence"] >= accepted["threshold"]}
    assert taken == evidence.keys() - review.keys()
    assert 0.7 < accepted["share"] == len(taken) / PAGES
    assert sum(number in WRONG for number, _ in taken) <= 0.1 * len(taken)
    assert (accepted["at_least"], accepted["labels_needed"], report["gold"]["unmatched"]) == (0.9, 0, 0)
    assert all(row["confidence"] == evidence[key]["confidence"] and row["index"] == 0 for key, row in review.items())
    unsure = [evidence[number, "price"]["confidence"] for number in range(90, PAGES)]
    assert sum(unsure) / len(unsure) == pytest.approx(1 / 3, abs=0.12)  # as 5 of its 15 labels are right
    lines = summary_lines(shop.project, dataset_totals(shop.project, "pages"))
    assert "  accuracy 83.3% on 60 labels: price 83.3%" in lines
    assert any(line.startswith("  accepted without review: price") for line in lines)

    written = [file.stat().st_mtime_ns for file in shop.files("evidence")]
    shop.report()
    assert [file.stat().st_mtime_ns for file in shop.files("evidence")] == written

    del shop.dataset["target_accuracy"], shop.dataset["gold"]
    assert "quality" not in shop.report()
    assert shop.rows("review") == []


def test_a_backfill_does_not_rewrite_its_files_for_a_few_more_labels(shop):
    label(shop, range(PAGES))
    unfinished = [[shop.files(table)[place] for table in ("extractions", "records")] for place in (2, 1)]
    for file in (file for files in unfinished for file in files):
        file.rename(file.with_suffix(".later"))

    def settled_once_there_are(files):
        for file in files:
            file.with_suffix(".later").rename(file)
        return settle(Work(shop.project, "pages"), Labels(shop.project, "pages"))

    first, few_more, last = map(settled_once_there_are, ([], *unfinished))
    assert first.rules and first == few_more != last
    confidence = last.rule("model", "price").confidence
    scores = {row["id"]: row["scores"][0]["score"] for row in shop.rows("extractions")}
    assert all(row["confidence"] == confidence(scores[row["id"]]) for row in shop.rows("evidence"))


def test_only_random_audits_count_and_any_verdict_settles_its_value(shop):
    shop.dataset["target_accuracy"] = 0.9
    judge(shop, [*range(40), 100], audit=False)
    accepted = shop.report()["quality"]["accepted"]["price"]
    assert (accepted["labels"], accepted["share"], len(shop.rows("review"))) == (0, 0, PAGES - 41)
    evidence = shop.by_page("evidence")
    assert [evidence[100, "price"][name] for name in ("value", "quote", "verdict")] == [
        "100.75",
        "$100.75",
        "corrected",
    ]
    assert (evidence[0, "price"]["confidence"], evidence[0, "price"]["verdict"]) == (1, "accepted")

    judge(shop, [*range(40, 75), 102], audit=True)
    quality = shop.report()["quality"]
    assert (quality["audited"]["price"]["right"], quality["accepted"]["price"]["labels"]) == (35, 36)
    assert quality["accepted"]["price"]["at_least"] == 0.9


def test_a_doubted_value_is_read_again_and_reaches_review(tmp_path):
    shop = Scripted(tmp_path, name=TEXT, price=NUMBER, new={"type": "boolean"})
    shop.dataset["second_read"] = True
    for number, sure in enumerate([0.999, 0.02]):
        shop.page(number, "# Kettle\n\n40 reviews\n\n$40.00", {"name": "Kettle", "price": 40, "new": True}, price=sure)
    with shop.serving():
        shop.build()
    assert sorted(shop.asked()) == ["PAGE0X", "PAGE1X", "PAGE1X"]
    assert sorted((row["attempts"], bool(row["second_read"])) for row in shop.rows("extractions")) == [(1, 0), (2, 1)]
    [(key, doubt)] = shop.by_page("review").items()
    assert (key, doubt["reason"][:14], doubt["context"][-6:]) == ((1, "price"), "low confidence", "$40.00")
    sure = {
        field: (row["value"], row["quote"]) for (number, field), row in shop.by_page("evidence").items() if not number
    }
    assert sure == {"name": ("Kettle", "Kettle"), "price": ("40", "$40.00"), "new": ("true", None)}
    assert shop.report()["evidence"]["warning"] is None
