import json
import re
import sys

import pytest
from PIL import Image

from benchmarks.harness import pagemill, write_project
from tests.support import simulator


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"source": "nowhere"}, "nowhere"),
        ({"sorce": "crawl"}, "did you mean `source`"),
        ({"schema": {"type": "objekt"}}, "objekt"),
        ({"schedule": "daily at noon"}, "cron"),
    ],
)
def test_a_wrong_project_is_one_line_and_exit_2_before_any_model_loads(sandbox, change, words):
    sandbox.dataset |= change
    [line] = sandbox.cli("run", expect=2).splitlines()
    assert words in line and not sandbox.log.exists()


def test_dagster_gets_its_configuration_in_a_folder_with_brackets(tmp_path, machine):
    project = write_project(tmp_path / "a [1]", {"model": "m"}, {"task": "ocr", "source": "."})
    script = "import dagster; print(dagster.DagsterInstance.get().run_retries_enabled)"
    assert pagemill(project, "exec", sys.executable, "-c", script).strip() == "True"


def test_sql_in_each_format(sandbox):
    query = "SELECT '[b]x,\"y\"' AS t, DATE '2024-02-29' AS d, [1.5::DOUBLE, NULL] AS l, 'nan'::DOUBLE AS n"
    assert sandbox.sql(query) == [{"t": '[b]x,"y"', "d": "2024-02-29", "l": [1.5, None], "n": None}]
    assert sandbox.cli("sql", query, "--format", "csv").splitlines()[1] == '"[b]x,""y""",2024-02-29,"[1.5,null]",nan'
    assert '[b]x,"y"' in sandbox.cli("sql", query)
    assert sandbox.sql("SELECT 1 AS a, 2 AS a, 3 AS a_1") == [{"a": 1, "a_2": 2, "a_1": 3}]
    assert "is empty" in sandbox.cli("sql", "-- nothing", expect=2)
    assert len(sandbox.cli("sql", "SELECT * FROM pages.nothing", expect=2).splitlines()) == 1


def test_preview_shows_the_messages_and_writes_no_table(sandbox):
    sandbox.add_pages(range(30))
    sandbox.dataset["max_input_tokens"] = 200
    found = json.loads(sandbox.cli("preview", "pages", "--sample", "4", "--json"))
    assert (len(found["items"]), found["total_items"], found["shortened_share"]) == (4, 30, 1)
    for item in found["items"]:
        assert (
            item["markdown"].startswith(item["messages"][1]["content"]) and item["record"]["title"] in item["markdown"]
        )
    assert re.search(r"would take about \d+ s, from", sandbox.cli("preview", "pages", "--sample", "1"))
    assert not (sandbox.root / "store").exists()


def test_the_one_liners_need_no_project(sandbox):
    sandbox.add_pages([3])
    Image.new("RGB", (200, 200), "white").save(sandbox.root / "page.png")
    with simulator.running_simulator(sandbox.log) as url:
        server = ("--url", url, "--model", "m")
        line = json.loads(sandbox.cli("extract", "crawl/00003.html", "--fields", "name,price:number", *server))
        assert (line["status"], line["record"]) == ("valid", {"name": "PAGE3X", "price": 7.5})
        assert sandbox.cli("ask", "page.png", "What is PAGE8X?", *server) == "PAGE8X\n"
    assert not (sandbox.root / ".pagemill").exists()


@pytest.mark.model
@pytest.mark.timeout(900)
def test_the_demo_reads_its_pages_with_a_real_model(sandbox):
    output = sandbox.cli("demo", "demo")
    report = json.loads((sandbox.root / "demo/store/products/report/report.json").read_text())
    assert report["statuses"] == {"valid": 6}
    assert report["quality"]["fields"]["price"] >= 5 / 6
    assert "KT-2041" in output and "20417" in output
    assert re.search(r"price is [\d.]+, with confidence .*\n.*\d.*\n +\^+\n", output)
    assert output.endswith(" review products --open --project demo\n")
