"""Pagemill as a user installs it: from the last commit, into a new environment outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.office import docx
from tests.support.scans import pdf, text_at
from tests.support.simulator import running_simulator

pytestmark = [pytest.mark.package, pytest.mark.timeout(1200)]
CHECKOUT = Path(__file__).parents[2]
SHIPPED = {"pagemill": "", "assets": "assets/", "pipelines": "pipelines/", "resources": "resources/"}
DOCUMENTED_NAMES = """
from pagemill.pipelines.definitions import build_defs
from pagemill.project.loader import load_project
from pagemill.resources.store import StoreResource
from pagemill.resources.vllm import VllmResource
from pagemill.tables.sql import connect

project = load_project()
build_defs(project).resolve_asset_graph()
print(connect(project).sql("SELECT count(DISTINCT title) FROM pages.records").fetchall()[0][0])
"""
FIVE_LINES = """
import pagemill, pydantic, sys
class Product(pydantic.BaseModel):
    title: str
for item in pagemill.extract("crawl", Product, url=sys.argv[1], model="m"):
    print(item.status, type(item.record).__name__)
"""


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    run("git", "clone", "--quiet", CHECKOUT, folder, cwd=folder)
    return folder


@pytest.fixture(params=["wheel", "git"])
def environment(request, clone, tmp_path_factory):
    folder, uv = tmp_path_factory.mktemp(request.param), find_uv_bin()
    requirement = f"git+{clone.as_uri()}"
    if request.param == "wheel":
        run(uv, "build", "--out-dir", folder, clone, cwd=folder)  # by way of the source distribution
        (requirement,) = folder.glob("*.whl")
    run(uv, "venv", "--python", sys.executable, "venv", cwd=folder)
    run(uv, "pip", "install", "--python", "venv", requirement, cwd=folder)
    return folder / "venv"


def test_it_installs_whole_and_runs(environment, clone, sandbox):
    (packages,) = environment.glob("lib/python*/site-packages")
    for folder, place in SHIPPED.items():
        tracked = run("git", "ls-files", cwd=clone / folder).splitlines()
        assert [name for name in tracked if not (packages / "pagemill" / place / name).is_file()] == []
    assert (packages / "pagemill/demo/files/scans/invoice.png").is_file()
    assert [name for name in ("assets", "pipelines", "resources", "benchmarks") if (packages / name).exists()] == []

    sandbox.add_pages(range(5))
    sandbox.save()
    assert "5 valid" in run(environment / "bin/pagemill", "run", cwd=sandbox.root)
    assert (sandbox.root / "store/pages/report/report.html").is_file()
    assert run(environment / "bin/python", "-c", DOCUMENTED_NAMES, cwd=sandbox.root) == "5\n"
    (sandbox.root / "crawl/offer.pdf").write_bytes(pdf(text_at(72, 700, "The kettle costs 24.50.")))
    (sandbox.root / "crawl/order.docx").write_bytes(docx("One kettle, please."))
    (sandbox.root / "five_lines.py").write_text(FIVE_LINES)
    with running_simulator(sandbox.log) as url:
        assert run(environment / "bin/python", "five_lines.py", url, cwd=sandbox.root) == "valid Product\n" * 7
    run(environment / "bin/pagemill", "init", "new", cwd=sandbox.root)
    assert (sandbox.root / "new/pagemill.yaml").is_file()
