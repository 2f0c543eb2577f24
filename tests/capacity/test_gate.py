import json

import pytest

from pagemill.capacity.benchfile import read_bench
from pagemill.capacity.gate import compare
from pagemill.errors import UsageError
from tests.support.benches import as_bench, bench_content, pagemill


def failed(candidate, control=None):
    comparison = compare(as_bench(control or bench_content(task=candidate["task"])), as_bench(candidate))
    names = [verdict.name for verdict in comparison.verdicts if not verdict.passed]
    assert comparison.accepted == (not names)
    return names


def faster(task="extract", **changes):
    """A faster candidate whose last prediction has these changes."""
    content = bench_content(14, task)
    content["predictions"][-1] |= changes
    return content


@pytest.mark.parametrize(("rate", "verdicts"), [(14, []), (10.5, []), (10.49, ["faster"]), (10, ["faster"])])
@pytest.mark.parametrize("task", ["extract", "answer", "ocr"])
def test_it_must_be_five_percent_faster(task, rate, verdicts):
    assert failed(bench_content(rate, task)) == verdicts


def test_a_stall_in_the_control_is_not_a_gain():
    stalled = bench_content(9) | {"valid_per_s_by_part": [10, 10, 5, 10, 10]}
    assert failed(bench_content(10), stalled) == ["faster"]


def test_a_very_short_window_needs_a_clearer_gain():
    brief = bench_content(10) | {"window_s": 0.25}
    assert (failed(bench_content(11.9), brief), failed(bench_content(12), brief)) == (["faster"], [])


@pytest.mark.parametrize("key", ["workload_digest", "prompt_digest", "schema_digest", "converter"])
def test_another_workload_is_refused(key):
    candidate = faster()
    candidate["provenance"][key] = "other"
    assert failed(candidate) == ["same workload"]


def test_every_request_id_is_kept_once():
    assert failed(faster(id="50", output='{"name": "Lamp 50", "price": 7.5}')) == ["request IDs"]
    assert failed(faster(id="stranger")) == ["request IDs"]
    assert "request IDs" in failed(faster(status="timeout"))


def test_parsing_and_validity_are_judged_apart():
    assert failed(faster(status="off_schema")) == ["schema validity", "same meaning"]
    control = bench_content()
    control["predictions"][-1]["status"] = "off_schema"
    assert failed(faster(status="not_json"), control) == ["JSON parsing"]
    assert failed(faster(), control) == []


@pytest.mark.parametrize(
    ("task", "output", "verdicts"),
    [
        ("extract", '{"price": 7.50, "name": " LAMP  99"}', []),
        ("extract", '{"name": "Lamp 99", "price": 75}', []),  # one field of 200 is the limit itself
        ("extract", '{"name": "Rug", "price": 75}', ["same meaning"]),
        ("answer", "Answer 098", []),
        ("answer", "another", ["same meaning"]),
        ("ocr", "x" * 50, []),
        ("ocr", "x" * 49, ["same meaning"]),
    ],
)
def test_meaning(task, output, verdicts):
    assert failed(faster(task, output=output)) == verdicts


def test_changes_name_the_nested_field():
    control, candidate = bench_content(), faster(output='{"offers": [{"price": 1}, {"price": 3}]}')
    control["predictions"][-1]["output"] = '{"offers": [{"price": 1}, {"price": 2}]}'
    [change] = compare(as_bench(control), as_bench(candidate)).changes
    assert (change.source, change.field, change.before, change.after) == ("page-99.html", "offers[1].price", 2, 3)


@pytest.mark.parametrize("changes", [{"output": '{"name": "Rug", "price": 1}'}, {"status": "cut_off"}, {"id": "1"}])
def test_answers_alone_must_match_those_under_load(changes):
    candidate = faster()
    candidate["alone"][0] |= changes
    assert failed(candidate) == ["same alone as under load"]


def test_servers_that_answer_nothing_are_refused():
    broken = bench_content(0)
    for one in broken["predictions"] + broken["alone"]:
        one["status"] = "not_json"
    assert failed(broken, broken) == ["same meaning", "same alone as under load", "faster"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "b.json").write_text(json.dumps(bench_content(), indent=1), encoding, newline="\r\n")
    assert read_bench(tmp_path / "b.json") == as_bench(bench_content())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot be read"),
        ("", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ('{"items": 3}', "not a bench file"),
        (json.dumps(bench_content() | {"format_version": 2}), "format version 2"),
        (json.dumps(bench_content(float("nan"))), "wrong `valid_per_s`"),
    ],
    ids=range(6),
)
def test_a_wrong_file_is_named_with_its_cause(tmp_path, text, cause):
    if text is not None:
        (tmp_path / "b.json").write_text(text)
    with pytest.raises(UsageError, match=f"b.json .*{cause}"):
        read_bench(tmp_path / "b.json")


def test_the_command_exits_with_its_verdict(tmp_path):
    files = {"control": bench_content(), "good": faster(), "bad": faster(output=r'{"name": "Rug\ud83d"}'), "wrong": {}}
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    good, bad, wrong = (pagemill("compare", "control", name, cwd=tmp_path) for name in ("good", "bad", "wrong"))
    assert (good.returncode, bad.returncode, wrong.returncode) == (0, 1, 2)
    assert good.stdout.count("pass  ") == 7
    assert "FAIL  same meaning" in bad.stdout and r'"page-99.html" "name": "Lamp 99" -> "Rug\ud83d"' in bad.stdout
    assert bad.stdout.endswith("Refused, on: same meaning.\n")
