import json
from html.parser import HTMLParser
from pathlib import Path

import pytest
from typer.testing import CliRunner

from pagemill.pipelines.cli.report import app
from pagemill.pipelines.cli.status import summary_lines
from pagemill.report.build import build_report, report_url
from pagemill.report.checks import check_names, judge
from pagemill.report.scan import MOST_GROUPS
from pagemill.report.totals import dataset_totals
from tests.support.stores import SERVER, SHOP, at, item, project_of, write_partition

DAY = 86_400


class Page(HTMLParser):
    def __init__(self, project):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(Path(report_url(project, "shop")).read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


def test_counts_rates_and_breakdowns(tmp_path):
    project = project_of(tmp_path, cost={"hardware_usd": 0, "active_kw": 1, "idle_kw": 0})
    first = [
        item(project, "a", {"name": "text", "price": 1}, url="https://www.A.test/1", latency_s=4, extracted_at=at(4)),
        item(project, "b", {"name": "", "tags": []}, url="http://a.test:81/2", latency_s=2, extracted_at=at(2)),
        item(project, "c", status="not_json", error="it is prose", url="https://b.test/", extracted_at=at(3)),
        item(project, "d", status="skipped", attempts=0, latency_s=None),
    ]
    later = [
        item(project, "e", {"name": "text"}, extracted_at=at(DAY), fetched_at=at(DAY)),
        item(project, "f", {"name": "text"}, replayed=True, latency_s=99, fetched_at=at(DAY)),
    ]
    write_partition(project, first, prompt_digest="old")
    write_partition(project, later, "p2", seconds=(DAY, DAY + 1), prompt_digest="new")
    report = build_report(project, "shop")

    assert json.loads((tmp_path / "store/shop/report/report.json").read_text()) == report
    assert dataset_totals(project, "shop").items() <= report.items()
    assert (report["items"], report["statuses"]) == (6, {"valid": 4, "not_json": 1, "skipped": 1})
    assert (report["valid_share"], report["model_valid_per_s"], report["slots_busy"]) == (0.8, 3 / 5, 8 / 10)
    assert report["valid_per_s"] == 3 / 6  # with the second of conversion in which the model was not at work
    assert (report["latency_s"]["p50"], report["latency_s"]["max"]) == (1.5, 4)
    assert report["tokens"] == {"prompt": 400, "completion": 40}
    assert report["timeline"] == [{"from_s": 0, "valid_per_s": 0.6, "capacity_per_s": 1}]
    assert (report["limiting_stage"], "quality" in report) == ("extractions", False)
    assert report["cost"]["usd_per_1000"] == pytest.approx(1000 * 0.13 / (0.5 * 3600))
    assert [step["count"] for step in report["funnel"]] == [6, 5, 5, 4, 4]
    assert (report["fill_rate"]["name"], report["fill_rate"]["price"], report["fill_rate"]["tags"]) == (0.75, 0.25, 0)
    shares = {site: group["valid_share"] for site, group in report["by_site"].items()}
    assert shares == {"(no address)": 1, "a.test": 1, "b.test": 0}
    assert report["by_site"]["a.test"]["fill_rate"]["price"] == 0.5
    assert {day: group["items"] for day, group in report["by_day"].items()} == {"2025-06-15": 4, "2025-06-16": 2}
    provenance = report["provenance"]
    assert (provenance["server"], provenance["converter"], provenance["prompt_digest"]) == (SERVER, "c 1", "new")
    assert provenance["earlier"] == {"prompt_digest": ["old"]}
    page = Page(project)
    assert page.tags.count("svg") == 2
    assert all(words in page.text for words in ("it is prose", "not found in the page", "under min_valid_share"))
    assert "4 items have no token probabilities" in page.text


def test_the_headline_rate_and_cost_include_a_slow_conversion(tmp_path):
    project = project_of(tmp_path, cost={"hardware_usd": 0, "active_kw": 1, "idle_kw": 0})
    items = [item(project, name, {}, extracted_at=at(100), model="m") for name in "abcd"]
    write_partition(project, items, seconds=(0, 99))
    report = build_report(project, "shop")
    assert (report["model_valid_per_s"], report["valid_per_s"], report["items_per_hour"]) == (4, 0.04, 144)
    assert report["cost"]["usd_per_1000"] == pytest.approx(1000 * 0.13 / 144)


def test_the_worst_sites_come_first_however_small_and_every_field_is_shown(tmp_path, monkeypatch):
    monkeypatch.setitem(MOST_GROUPS, "site", 3)
    fields = {f"field{number}": {"type": "string"} for number in range(15)}
    (tmp_path / "gold.jsonl").write_text(json.dumps({"url": "http://wrong.test", "field0": "other"}))
    project = project_of(tmp_path, schema={"type": "object", "properties": fields}, gold="gold.jsonl")
    full = dict.fromkeys(fields, "text")
    items = [item(project, f"{site}{page}", full, url=f"http://{site}.test/{page}") for site in "abc" for page in "12"]
    items += [
        item(project, "x", {"field0": "text"}, url="http://empty.test"),
        item(project, "y", status="not_json", url="http://failed.test"),
        item(project, "z", full, url="http://wrong.test"),
    ]
    write_partition(project, items)
    assert list(build_report(project, "shop")["by_site"]) == ["failed.test", "wrong.test", "empty.test", "a.test"]
    assert Page(project).text.count("field14") == 3  # by field, by site and by day


def test_a_recrawl_has_new_changed_and_reused_pages(tmp_path):
    project = project_of(tmp_path)
    for day, texts in enumerate([{"a": 1, "b": 1}, {"a": 1, "b": 2, "c": 1}, {"b": 1}]):
        when = {"fetched_at": at(day * DAY)}
        pages = [item(project, f"{url}{day}", {}, url=url, input_digest=str(texts[url]), **when) for url in texts]
        write_partition(project, pages, f"p{day}")
    report = build_report(project, "shop")
    assert report["pages"] == {"new": 3, "changed": 1, "reused": 2}
    assert report["by_day"]["2025-06-16"]["pages"] == {"new": 1, "changed": 1, "reused": 1}


def test_the_workload_digest_follows_the_content_and_not_the_partitions(tmp_path):
    def digest(folder, *partitions):
        (tmp_path / folder).mkdir()
        project = project_of(tmp_path / folder, task="ocr")
        for key, hashes in enumerate(partitions):
            write_partition(project, [item(project, one.lower(), sha256=one) for one in hashes], str(key))
        return build_report(project, "shop")["provenance"]["workload_digest"]

    assert digest("1", "abc") == digest("2", "c", "ba") != digest("3", "abC")


def test_before_any_run_and_after_conversion_alone(tmp_path):
    project = project_of(tmp_path)
    report = build_report(project, "shop")
    assert (report["items"], report["valid_per_s"], report["checks"][0]["passed"]) == (0, None, False)
    items = [item(project, "a"), item(project, "b", status="empty")]
    write_partition(project, items, tables=["captures", "markdown"])
    report = build_report(project, "shop")
    assert (report["statuses"], report["tables"]["markdown"]["statuses"]) == ({}, {"ok": 1, "empty": 1})
    assert [cause["status"] for cause in report["failures"]] == ["empty"]


def test_a_second_schema_reports_on_its_own_replies(tmp_path):
    project = project_of(tmp_path, {"other-one": {"from": "shop", "schema": SHOP}})
    write_partition(project, [item(project, "a", {}), item(project, "b", {})], seconds=(0, 50))
    write_partition(project, [item(project, "a", {})], name="other-one", tables=["extractions", "records"])
    report = build_report(project, "other-one")
    assert (report["items"], report["tables"]["captures"]["rows"], report["limiting_stage"]) == (1, 2, "extractions")
    assert dataset_totals(project, "shop")["limiting_stage"] in ("captures", "markdown")


def test_questions_by_type_and_by_replica(tmp_path):
    project = project_of(tmp_path, task="answer", min_anls=0.4, min_exact_match=0.4)
    asked = {"answers": ["abcd"], "question": "Which?", "sha256": "one page", "replica": 0}
    items = [
        item(project, "a", "ABCD", **asked, question_types=["form", "table"], confidence=0.9),
        item(project, "b", "abxy", **asked, question_types=["form"], confidence=0.2),
        item(project, "c", "abcd", **asked, status="cut_off"),
        item(project, "d", "unlabelled", **asked | {"answers": [], "replica": 1}),
    ]
    metrics = {"mm_cache_hits_total": 3, "mm_cache_queries_total": 4}
    write_partition(project, items, server=SERVER | {"replicas": 2}, server_metrics=metrics)
    report = build_report(project, "shop")
    quality = report["quality"]
    assert (quality["anls"], quality["exact_match"]) == pytest.approx((0.5, 1 / 3))
    assert quality["by_type"]["form"] == {"anls": 0.75, "exact_match": 0.5, "labels": 2}
    assert (quality["review"]["caught_share"], quality["review"]["reviewed_share"]) == (1, 2 / 3)
    assert (report["questions_per_hour"], report["pages_per_hour"]) == (4 * 3600, 3600)
    assert [(doubt["value"], doubt["context"]) for doubt in report["review"]["examples"]] == [("abxy", "Which?")]
    assert (report["imbalance"], report["mm_cache_hit_rate"]) == (0.5, 0.75)
    assert [check["passed"] for check in report["checks"]] == [False, True, False]


def test_ocr_is_scored_by_page_and_overall(tmp_path):
    gold = [{"file": "pages/a", "text": "one two"}, {"file": "pages/a", "page": 2, "text": "twin"}]
    (tmp_path / "gold.jsonl").write_text("\n".join(map(json.dumps, [*gold, {"file": "pages/b", "text": "lost text"}])))
    project = project_of(tmp_path, task="ocr", gold="gold.jsonl", max_cer=0.5)
    pages = [item(project, "a", id=f"a{page}", page=page, markdown=text) for page, text in ((2, "two"), (1, "one"))]
    write_partition(project, [*pages, item(project, "b", status="timeout")], seconds=(0, 4))
    report = build_report(project, "shop")
    assert [(page["page"], page["cer"]) for page in report["quality"]["pages"]] == [(None, 1), (2, 0.5), (None, 0)]
    assert (report["quality"]["cer"], report["valid_per_s"]) == (11 / 20, 0.5)
    assert [step["valid_per_s"] for step in report["timeline"]] == pytest.approx([0.5] * 60)
    assert report["checks"][1]["message"] == "CER is 0.55, over max_cer 0.5."


def test_users_text_stays_text_and_the_page_loads_nothing(tmp_path):
    markup, field = '<script>"x"</script>', "<img>$\\a$ 名"
    properties = {name: {"type": "string"} for name in (field, "site", "day", "items")}
    (tmp_path / "gold.jsonl").write_text(json.dumps({"file": "pages/a", field: markup + "?", markup: 1}))
    project = project_of(tmp_path, schema={"type": "object", "properties": properties}, gold="gold.jsonl")
    items = [
        item(project, "a", {field: markup}, url="javascript:void(0)", markdown="<iframe>"),
        item(project, "b", markup, status="not_json", error=markup, url=f"http://a.test/{markup}"),
    ]
    write_partition(project, items, server={"model": markup, "flags": [markup]})
    build_report(project, "shop")
    page = Page(project)
    assert not {"script", "img", "iframe", "link"} & set(page.tags)
    assert markup in page.text
    assert page.text.count(field) >= 4
    links = {value for name, value in page.attributes if name.endswith(("href", "src")) and value[0] != "#"}
    assert links == {f"http://a.test/{markup}"}


def test_a_threshold_with_nothing_to_score_fails(tmp_path):
    dataset = project_of(tmp_path, min_accuracy={"a.b": 0, "a_b": 0.5}).dataset("shop")
    verdicts = judge(dataset, {"statuses": {"valid": 9, "timeout": 1}, "quality": {"fields": {"a_b": 0.5}}})
    assert [(verdict.passed, verdict.value) for verdict in verdicts] == [(True, 0.9), (False, None), (True, 0.5)]
    names = check_names(dataset)
    assert names == [verdict.name for verdict in verdicts]
    assert len(set(names)) == 3
    assert all(name.isidentifier() for name in names)


def test_the_command_prints_the_path_or_the_json(tmp_path):
    project = project_of(tmp_path)
    write_partition(project, [item(project, "a", {})])
    call = ["shop", "--project", str(tmp_path)]
    assert CliRunner().invoke(app, call).stdout == f"{tmp_path}/store/shop/report/report.html\n"
    assert json.loads(CliRunner().invoke(app, [*call, "--json"]).stdout)["items"] == 1


def test_the_summary_names_the_report_once_it_is_built(tmp_path):
    project = project_of(tmp_path)
    write_partition(project, [item(project, "a", {})])
    before = summary_lines(project, dataset_totals(project, "shop"))
    build_report(project, "shop")
    after = summary_lines(project, dataset_totals(project, "shop"))
    assert after == [*before, f"  report: {tmp_path}/store/shop/report/report.html"]
