import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.tools.vllm_sim import token_logprobs
from pagemill.gateway.tokens import logprobs_of, token_ends
from pagemill.gateway.types import Reply
from pagemill.pipeline.outcomes import answered, assessed, needs_second_opinion
from pagemill.pipeline.units import question_unit, text_units
from pagemill.project.dataset import DatasetSettings
from pagemill.quality.confidence import log_odds
from pagemill.quality.review import item_doubts, page_doubts
from pagemill.rows import CaptureRow, PageRow
from pagemill.status import Status
from pagemill.tasks.items import Outcome
from pagemill.tasks.registry import model_task_of
from pagemill.tasks.values.likelihood import value_logprobs
from pagemill.tasks.values.paths import leaves, spell


def said(value, **sure):
    content = json.dumps(value)
    steps = token_logprobs(content, sure)
    reply = Reply(content=content, logprobs=logprobs_of(steps), tokens=token_ends(steps, content))
    return Outcome(Status.VALID, value=value, output=content, logprobs=value_logprobs(reply))


def unit_of(outcome, *pages, properties=None, by_page=False, **settings):
    outcome = outcome if isinstance(outcome, Outcome) else said(outcome)
    schema = {"type": "object", "properties": {key: {} for key in outcome.value} | (properties or {})}
    task = model_task_of(DatasetSettings.model_validate({"source": "a", "schema": schema} | settings))
    columns = [{"markdown": page} if isinstance(page, str) else page for page in pages]
    usual = {"capture_id": "c", "status": Status.OK}
    rows = [PageRow(**usual | {"id": f"p{number}", "page": number} | own) for number, own in enumerate(columns, 1)]
    return assessed(answered(text_units(rows, by_page)[-1], outcome), task)


def marked(text, row):
    assert text[row.start : row.end] == row.quote
    return f"{text[: row.start]}«{row.quote}»{text[row.end :]}"


@pytest.mark.parametrize(
    ("field", "value", "page"),
    [
        ("price", 40, "40 reviews\n\nOnly 40% cotton\n\n«$40.00»"),
        ("price", 40, "Model 40\n\nsize 40\n\n«40» €"),
        ("price", 1299, "Kettle 1299\n\n«$1,299.00»"),
        ("price", 40, "~~$40~~ for two, or «$40»"),
        ("price", 5, "Shipping $5\n\nPrice: «$5»"),
        ("review_count", 40, "$40.00\n\n«40» reviews"),
        ("totalDue", 9.5, "Soap 9.50\nSubtotal 9.50\nTOTAL\n«9.50»\nCash 9.50"),
        ("due_date", "2019-01-11", "Invoice date: 11.01.2019\n\nDue date: «11.01.2019»"),
        ("signed", "2019-01-11", "made this, the «11th day of January, 2019», between"),
        ("signed", "2019-01-21", "on the «twenty-first day of January, 2019»"),
        ("signed", "2019-03-02", "on «March second, 2019»"),
        ("signed", "1999-03-02", "the «second day of March, nineteen hundred and ninety-nine»."),
        ("signed", "2021-06-30", "this «30th day of June in the year two thousand and twenty-one»."),
        ("brand", "Acme", "See https://a.test/Acme/x for Acme tools\n\nBrand: «Acme»"),
    ],
)
def test_the_quote_is_the_occurrence_that_suits_the_field(field, value, page):
    text = page.replace("«", "").replace("»", "")
    [row] = unit_of({field: value}, text).evidence
    assert marked(text, row) == page


def test_each_element_takes_its_own_line_and_shares_the_head():
    lines = [("Bolt", 1, 5), ("Nut", 1, 5), ("Bolt", 1, 5), ("Saw", 5, 1)] * 20
    text = "Shop: Ann\n\n" + "\n".join(f"| {name} | {count} | ${price}.00 |" for name, count, price in lines)
    value = {"name": "Ann", "lines": [dict(zip(("name", "count", "price"), line, strict=True)) for line in lines]}
    line = {"type": "object", "properties": {"name": {}, "count": {}, "price": {}}}
    properties = {"lines": {"type": "array", "items": line}}
    rows = unit_of(value, text, properties=properties, records_from="lines").evidence
    assert [(row.index, row.field) for row in rows[4:8]] == [
        (1, "name"),
        (1, "count"),
        (1, "price"),
        (1, "parent_name"),
    ]
    assert all(text.count("\n", 0, row.start) == row.index + 2 for row in rows if row.field != "parent_name")
    assert all(row.quote.startswith("$") == (row.field == "price") for row in rows)
    assert unit_of(value, text, properties=properties).evidence[-1].field == "lines[79].price"


def test_offsets_and_boxes_are_those_of_the_value_s_own_page():
    words = [{"start": 6 * at, "end": 6 * at + 5, "box": [at * 10, 5, at * 10 + 8, 9 + at]} for at in range(3)]
    blocks = [{"label": "Text", "box": [0, top, 9, top + 1], "text": "Total 7.50", "order": top} for top in (1, 2)]
    pages = [
        {"markdown": "Dear, Alice Smith", "words": words},
        {"markdown": None, "status": Status.EMPTY},
        {"markdown": "~~Total 7.50~~\n\n**Total** 7.50", "blocks": blocks},
    ]
    name, total, absent = unit_of({"name": "Alice Smith", "total": 7.5, "city": "Graz"}, *pages).evidence
    assert (name.page, name.start, name.end, name.box) == (1, 6, 17, [10, 5, 28, 11])
    assert (total.page, total.start, total.quote, total.box) == (3, 26, "7.50", [0, 2, 9, 3])
    assert (absent.page, absent.start, absent.end, absent.quote, absent.box) == (None,) * 5
    [alone] = unit_of({"total": 7.5}, *pages, by_page=True).evidence
    assert (alone.id, alone.page, alone.start) == ("p3", 3, 26)


def test_values_that_need_not_stand_in_the_page_are_quoted_but_never_missed():
    value = {"currency": "EUR", "state": "new", "sold": False, "note": None}
    properties = {"currency": {"enum": ["EUR"]}, "state": {"enum": ["new"]}}
    rows = unit_of(value, "7 €", properties=properties).evidence
    found = [(row.value, row.quote, row.doubt) for row in rows]
    assert found == [("EUR", "€", None), ("new", None, None), ("false", None, None)]


def test_confidence_follows_the_model_s_doubt_and_the_evidence():
    value = {"a": "one", "b": "two", "c": "three", "d": "missing", "e": True}
    unit = unit_of(said(value, a=0.99, b=0.8, c=0.3, d=0.99, e=0.2), "with one and two and three in it")
    sure, fair, doubted, absent, flag = unit.evidence
    assert sure.confidence > fair.confidence > 0.5 > max(doubted.confidence, absent.confidence, flag.confidence)
    reasons = [row.doubt and row.doubt.partition(":")[0] for row in unit.evidence]
    assert reasons == [None, None, "low confidence", "not found in the page", "low confidence"]
    assert needs_second_opinion(unit_of(said({"a": "one"}, a=0.3), "one"))
    assert not needs_second_opinion(unit_of(said({"a": "one"}, a=0.9), "one"))


@pytest.mark.parametrize(("sure", "least"), [(0.45, 0.5), (0.7, 0.8)])
def test_a_fitting_place_does_not_hide_the_model_s_doubt(sure, least):
    [row] = unit_of(said({"price": 40}, price=sure), "Price: $40.00", min_confidence=least).evidence
    assert row.doubt == f"low confidence: {sure:.3f} is under {least}"
    assert (row.confidence < 0.5) == (sure < 0.5)


def test_a_long_text_is_not_doubted_for_its_length():
    text = "a long and plain description " * 30
    steps = token_logprobs(content := json.dumps({"a": text}), None)
    outcome = said({"a": text})
    outcome.logprobs = value_logprobs(
        Reply(content=content, logprobs=logprobs_of(steps), tokens=token_ends(steps, content))
    )
    assert unit_of(outcome, text).evidence[0].confidence > 0.8


def test_without_probabilities_only_an_absent_value_is_doubted():
    outcome = Outcome(Status.VALID, value={"a": "one", "b": "two"})
    found, absent = unit_of(outcome, "one", min_confidence=0.95).evidence
    assert (found.doubt, absent.doubt, found.confidence > absent.confidence) == (None, "not found in the page", True)


def test_a_second_read_moves_the_values_that_it_agrees_and_differs_on():
    outcome = said({"a": "one", "b": "two"}, a=0.6, b=0.6)
    before = unit_of(outcome, "one two").evidence
    outcome.second_read = '{"b": "one", "a": "ONE"}'
    after = unit_of(outcome, "one two").evidence
    assert after[0].confidence > before[0].confidence == before[1].confidence > after[1].confidence


def test_a_document_s_parts_bring_their_probabilities_and_their_disputes():
    parts = (said({"a": "one", "b": "x", "l": ["p"]}, a=0.3), said({"a": "one", "b": "y", "l": ["q"]}, a=0.9))
    value, disputes = {"a": "one", "b": "x", "l": ["p", "q"]}, [{"field": "b", "values": ["x", "y"]}]
    unit = unit_of(Outcome(Status.VALID, value=value, parts=parts, disputes=disputes), "one x y p q")
    assert [cell["field"] for cell in unit.row.logprobs] == ["a", "b", "l[0]", "l[1]"]
    assert [row.doubt for row in unit.evidence] == [None, "parts disagree: x | y", None, None]


@pytest.mark.parametrize(
    ("confidence", "reason"), [(0.79, "low confidence: 0.790 is under 0.8"), (0.8, None), (None, None)]
)
def test_an_answer_is_doubted_under_min_confidence(confidence, reason):
    task = model_task_of(DatasetSettings.model_validate({"task": "answer", "source": "a", "min_confidence": 0.8}))
    outcome = Outcome(Status.VALID, value="x", output="x", confidence=confidence)
    [row] = assessed(answered(question_unit(CaptureRow(id="q", source="a")), outcome), task).evidence
    assert (row.index, row.field, row.value, row.quote, row.doubt) == (0, "answer", "x", None, reason)


def test_review_shows_the_nearest_text_and_names_incomplete_documents_and_flagged_pages():
    pages = ["filler " * 100, {"markdown": "Total 117.50 due", "flags": ["loop"]}, {"status": Status.TIMEOUT}]
    unit = unit_of({"total": 117.59, "name": "filler"}, *pages)
    absent, incomplete = item_doubts(unit.row, unit.evidence, unit.pages)
    assert (absent.index, absent.field, absent.value, absent.reason) == (0, "total", "117.59", "not found in the page")
    assert absent.context.endswith("filler Total 117.50 due")
    assert incomplete.reason.startswith("incomplete document: 1 of 3 pages failed")
    assert [row.reason for row in page_doubts(unit.pages)] == ["flagged page: loop"]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-99, 99) | st.floats(-9, 9) | st.text('a"\\é{[,: 😀'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('k"{,', min_size=1), inner, max_size=3),
)


@given(JSON, st.sampled_from([None, 2]), st.booleans(), st.booleans())
def test_every_value_of_any_reply_gets_the_tokens_that_spell_it(value, indent, escaped, fenced):
    content = json.dumps([value], indent=indent, ensure_ascii=escaped)
    content = f"```json\n{content}\n```" if fenced else content
    reply = Reply(content=content, logprobs=[-1.0] * len(content), tokens=list(range(1, len(content) + 1)))
    lengths = {spell(path): len(json.dumps(leaf, ensure_ascii=escaped)) for path, leaf in leaves([value])}
    cells = value_logprobs(reply)
    assert [cell["field"] for cell in cells] == list(lengths)
    assert all(math.isclose(-cell["sum"], lengths[cell["field"]], abs_tol=1, rel_tol=0.01) for cell in cells)


@pytest.mark.parametrize(
    ("field", "page", "right", "slip"),
    [
        ("order_date", "Date: 20/03/2018 13:01", "20/03/2018", "20/03/2018 13:01"),
        ("Rechnungsdatum", "Nr. 2008-0040\n\nMai 2018", "Mai 2018", "2008-0040"),
        ("date", "2018-03-20T13:01:00Z\n\n13:05", "2018-03-20T13:01:00Z", "13:05"),
        ("seller", "Tin & Co Hardware Ltd\n\nThank you", "Tin & Co Hardware Ltd", "Hardware Ltd"),
        ("total", "Total 0% goods\n\nTotal 12", 12, 0),
        ("brand", "Kettles\n\nBrand: Acme", "Acme", "Kettles"),
    ],
)
def test_a_common_slip_scores_lower_though_the_model_is_as_sure(field, page, right, slip):
    good, bad = (unit_of(said({field: value}, **{field: 0.9}), page).evidence[0] for value in (right, slip))
    assert log_odds(good.confidence) - log_odds(bad.confidence) > 1 and bad.quote and not good.doubt


def test_slips_alone_send_no_sure_value_to_review():
    [row] = unit_of(said({"date": "13:05"}, date=0.97), "13:05\n\nDate: 20/03/2018").evidence
    assert row.doubt is None and row.confidence < 0.8


@pytest.mark.parametrize(
    ("words", "is_lost"),
    [("-45.00", True), ("−$45.00", True), ("45,00-", True), ("- 45.00", False), ("40-45", False), ("(45)", False)],
)
def test_an_amount_that_has_lost_its_minus_is_less_sure(words, is_lost):
    [plain], [signed] = (unit_of(said({"x": 45}, x=0.8), f"Due: {one}").evidence for one in ("45.00", words))
    assert (signed.confidence < plain.confidence - 0.2) == is_lost == bool(signed.doubt)
