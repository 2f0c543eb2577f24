from dataclasses import asdict

from pagemill.project.dataset import DatasetSettings
from pagemill.quality.review import review_rows
from pagemill.rows import ExtractionRow, PageRow

EXTRACT = DatasetSettings.model_validate({"task": "extract", "source": "a", "schema": {}})


def review(dataset, extractions=(), markdown=()):
    items = [ExtractionRow(**{"source": "a", "capture_id": row["id"]} | row) for row in extractions]
    return list(map(asdict, review_rows(dataset, items, [PageRow(**{"status": "ok"} | row) for row in markdown])))


def test_an_absent_value_stands_beside_the_nearest_text_of_its_document():
    pages = [
        {"id": "p2", "capture_id": "c", "status": "ok", "page": 2, "markdown": "Total 117.50 due"},
        {"id": "p1", "capture_id": "c", "status": "ok", "page": 1, "markdown": "filler " * 100},
    ]
    grounding = [
        {"field": "total", "value": "117.59", "start": None},
        {"field": "name", "value": "filler", "start": 0, "end": 6},
    ]
    [row] = review(EXTRACT, [{"id": "c", "capture_id": "c", "status": "valid", "grounding": grounding}], pages)
    assert (row["id"], row["field"], row["value"], row["reason"]) == ("c", "total", "117.59", "not found in the page")
    assert row["context"].endswith("filler Total 117.50 due")


def test_only_valid_answers_under_the_threshold_are_doubted():
    dataset = DatasetSettings.model_validate({"task": "answer", "source": "a", "min_confidence": 0.8})
    cases = [("a", "valid", 0.79), ("b", "valid", 0.8), ("c", "valid", None), ("d", "cut_off", 0.1)]
    rows = [{"id": key, "status": status, "confidence": level, "output": "x"} for key, status, level in cases]
    assert [(row["id"], row["value"], row["reason"]) for row in review(dataset, rows)] == [
        ("a", "x", "low confidence: 0.790 is under 0.8")
    ]


def test_flagged_pages_and_incomplete_documents():
    pages = [{"id": "p", "capture_id": "c", "status": "ok", "flags": ["loop"], "markdown": "la la"}, {"id": "q"}]
    items = [{"id": "c", "capture_id": "c", "status": "valid", "incomplete": True, "error": "page 2 failed"}]
    reasons = [row["reason"] for row in review(EXTRACT, items, pages)]
    assert reasons == ["flagged page: loop", "incomplete document: page 2 failed"]
