import json
import os
import re
import runpy
import shutil
import sys
from pathlib import Path
from unittest.mock import patch

import dagster as dg
import pytest
import yaml

from pagemill.gateway.engines.flags import parse_flags
from pagemill.gateway.engines.launch import preview_launch
from pagemill.pipelines.definitions import build_defs
from pagemill.project.loader import load_project
from pagemill.tables.sql import connect
from tests.support.gpus import A100, RTX_5090, T4, fake_gpus
from tests.support.projects import Sandbox

EXAMPLES = Path(__file__).parents[2] / "examples"
REFERENCES = {
    "web-products": (
        [RTX_5090],
        "--language-model-only --dtype bfloat16 --quantization fp8_per_channel --max-model-len 32768 "
        "--max-num-batched-tokens 16384 --optimization-level 3 --performance-mode throughput "
        "--disable-uvicorn-access-log --tokenizer Qwen/Qwen3.5-4B --max-num-seqs 48",
    ),
    "docvqa": (
        [A100] * 8,
        "--dtype bfloat16 --no-enable-prefix-caching --mm-processor-cache-gb 4 "
        '--default-chat-template-kwargs {"enable_thinking":false}',
    ),
    "ocr-service": (
        [T4],
        '--dtype float16 --max-model-len 18000 --mm-processor-kwargs {"min_pixels":3136,"max_pixels":6291456} '
        "--max-num-seqs 16 --max-num-batched-tokens 4096 --gpu-memory-utilization 0.85",
    ),
}


@pytest.mark.parametrize("example", REFERENCES)
def test_a_reference_deployment_loads_and_has_its_flags(example, tmp_path, monkeypatch):
    cards, flags = REFERENCES[example]
    fake_gpus(monkeypatch, tmp_path, *cards)
    for name in ("MODEL", "SOURCE", "REPLICAS"):
        monkeypatch.delenv(name, raising=False)
    project = load_project(shutil.copytree(EXAMPLES / example, tmp_path / example))
    dg.Definitions.validate_loadable(build_defs(project))
    (server,) = project.settings.servers
    launch = preview_launch(project.server(server))
    wanted, given = parse_flags(flags.split()), parse_flags(launch.flags)
    assert {name: given.get(name) for name in wanted} == wanted
    assert launch.gpu_groups == [[str(number)] for number in range(len(cards))]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """The web example's dataset, run on the simulator: five pages, of which one fails."""
    shop = Sandbox(tmp_path_factory.mktemp("shop"))
    shutil.copy(EXAMPLES / "web-products/product.schema.json", shop.root)
    products = yaml.safe_load((EXAMPLES / "web-products/pagemill.yaml").read_text())["datasets"]["products"]
    shop.settings["datasets"] = {"products": products | {"source": "crawl", "partition_size": 3}}
    shop.add_pages(range(5), {4: "SIMFAULT400"})
    try:
        shop.build("products")
        yield shop
    finally:
        shop.stop()


ROWS = {
    "duckdb": lambda table: table.to_arrow_table().to_pylist(),
    "pandas": lambda table: json.loads(table.to_json(orient="records")),
    "polars": lambda table: table.to_dicts(),
}


@pytest.mark.parametrize("library", ROWS)
def test_the_queries_give_the_same_answers(library, shop, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", str(shop.root / "store/products")])
    found, rows = runpy.run_path(EXAMPLES / f"queries/with_{library}.py"), ROWS[library]
    assert sorted(rows(found["prices"]), key=lambda row: row["brand"]) == [
        {"brand": f"PAGE{number}X", "currency": f"PAGE{number}X", "products": 1, "price": 7.5} for number in range(4)
    ]
    assert rows(found["failures"]) == [{"status": "rejected", "pages": 1}]
    assert len(rows(found["features"])) == 4


def test_the_sql_in_the_docs_finds_rows(shop):
    queries = re.findall(r"```sql\n(.*?)```", (EXAMPLES.parent / "docs/guides/export.md").read_text(), re.DOTALL)
    with connect(shop.project) as connection:
        shares, *others = (connection.sql(query).fetchall() for query in queries)
    assert shares == [("valid", 4, 0.8), ("rejected", 1, 0.2)]
    assert others and all(others)


def test_own_definitions_take_pagemills_assets_and_resources(shop):
    with patch.dict(os.environ, PAGEMILL_PROJECT=str(shop.root)):
        defs = runpy.run_path(EXAMPLES / "own-definitions/definitions.py")["defs"]
    summary = dg.AssetKey("catalogue_summary")
    graph = defs.resolve_asset_graph()
    assert [parent.is_materializable for parent in graph.get_parents(graph.get(summary))] == [True]
    result = defs.resolve_implicit_global_asset_job_def().execute_in_process(asset_selection=[summary])
    (made,) = result.asset_materializations_for_node("catalogue_summary")
    assert made.metadata["products"].value == 4
    assert "PAGE0X" in made.metadata["summary"].value
