"""What a person sees and does in a browser. The tests share one UI."""

import json
import re
import shutil
from copy import deepcopy

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.dagster_ui import running_ui
from benchmarks.harness import processes_in
from tests.support import simulator
from tests.support.dagster import settle
from tests.support.projects import SCHEMA, Sandbox
from tests.support.simulator import wait_until

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
PAGES, PARTITIONS, WAIT_MS = 6, 3, 180_000
pytestmark = [
    pytest.mark.skipif(not BROWSER, reason="no chromium on PATH"),
    pytest.mark.timeout(900),
    pytest.mark.xdist_group("dagster_ui"),
]


class Site:
    def __init__(self, sandbox, ui, page):
        self.sandbox, self.ui, self.page = sandbox, ui, page

    def open(self, path):
        self.page.goto(self.ui.url + path)

    def sees(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible(timeout=WAIT_MS)

    def click(self, name, exact=False):
        self.page.get_by_role("button", name=name, exact=exact).first.click()

    def sees_partitions(self, green, table="records"):
        """The page is opened once the count is right, as it does not follow changes by itself."""
        query = "query($key: AssetKeyInput!) { assetNodeOrError(assetKey: $key) { ... on AssetNode { %s } } }"
        wanted = {"partitionStats": {"numMaterialized": green, "numMaterializing": 0}}
        stats = query % "partitionStats { numMaterialized numMaterializing }"
        wait_until(lambda: self.ui.query(stats, key={"path": ["pages", table]}) == wanted, 300, 2)
        self.open(f"/assets/pages/{table}?view=partitions")
        self.sees(f"Materialized ({green})")
        self.sees(f"Missing ({PARTITIONS - green})")

    def choose_first_partition(self, table):
        self.open(f"/assets/pages/{table}?view=partitions&partition={self.sandbox.files('captures')[0].stem}")
        self.sees("Materialized (")
        self.click("Materialize")
        self.sees("Partition selection")

    def launch_all(self):
        self.open("/asset-groups")
        self.click("Materialize all")
        self.click("All", exact=True)
        self.click("Launch backfill")
        self.sees("Created backfill")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Two datasets on the same pages, whose models share a GPU."""
    sandbox = Sandbox(tmp_path_factory.mktemp("ui"))
    sandbox.add_pages(range(PAGES))
    settle(sandbox)
    sandbox.dataset["partition_size"] = PAGES // PARTITIONS
    sandbox.server["gpus"] = [0]
    sandbox.settings["max_concurrent_runs"] = 2
    sandbox.settings["servers"]["other"] = sandbox.simulated("n", gpus=[0])
    sandbox.settings["datasets"]["second"] = {"from": "pages", "server": "other", "schema": SCHEMA}
    sandbox.save()
    try:
        with running_ui(sandbox.root) as ui, sync_playwright() as playwright:
            context = playwright.chromium.launch(executable_path=BROWSER).new_context()
            context.set_default_timeout(WAIT_MS)
            context.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
            yield Site(sandbox, ui, context.new_page())
    finally:
        sandbox.stop()
    wait_until(lambda: not processes_in(sandbox.root), 60)  # The review pages end with the UI.


@pytest.fixture
def site(shared):
    """Its project file is put back afterwards."""
    dataset, before = shared.sandbox.dataset, deepcopy(shared.sandbox.dataset)
    yield shared
    dataset.clear()
    dataset.update(before)
    shared.sandbox.save()


@pytest.fixture
def finished(site):
    site.sandbox.build()
    site.sees_partitions(green=PARTITIONS)
    return site


def test_a_backfill_completes_under_its_first_definition_and_loads_each_model_once(site):
    sandbox = site.sandbox
    site.launch_all()
    wait_until(lambda: sandbox.files("captures"), 300)
    sandbox.dataset["schema"] = {"type": "object", "properties": {"edited": {"type": "string"}}}
    sandbox.save()
    assert site.ui.wait_for_backfill(600) == "COMPLETED_SUCCESS"
    site.open("/runs?view=backfills")
    site.sees("Success")
    for name in ("pages", "second"):
        assert sorted(row["title"] for row in sandbox.rows("records", name)) == [f"PAGE{n}X" for n in range(PAGES)]
    assert json.loads((sandbox.root / "store/pages/report/report.json").read_text())["statuses"] == {"valid": PAGES}
    assert [event["argv"][1] for event in simulator.events(sandbox.log, "start")] == ["m", "n"]


def test_records_shows_its_total_and_the_users_fields_first_and_the_reports_link_opens(finished):
    page = finished.page
    finished.open("/assets/pages/records")
    expect(page.locator("body")).to_contain_text(re.compile(rf"Row count\s*{PAGES}\s*Description"), timeout=WAIT_MS)
    expect(page.get_by_role("row", name=re.compile("^preview")).locator("th").first).to_have_text("title")
    wait_until((finished.sandbox.root / "store/pages/report/report.html").exists, 300)
    finished.open("/assets/pages/report")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="/reports/pages").first.click()
    expect(opened.value.get_by_role("heading").first).to_contain_text("pages", timeout=WAIT_MS)
    opened.value.close()


def test_rows_are_asked_for_again_through_the_launch_dialogs_config(finished):
    page, before = finished.page, len(finished.sandbox.asked())
    finished.choose_first_partition("extractions")
    page.get_by_text("Config", exact=True).click()
    finished.click("Add config")
    editor = page.get_by_role("dialog").filter(has_text="Config Editor").locator(".CodeMirror")
    editor.click()
    with page.expect_request(lambda request: "PAGE1X" in (request.post_data or "")):  # The editor has taken it.
        page.keyboard.insert_text("""ops: {pages__extractions: {config: {redo: [valid], where: "title = 'PAGE1X'"}}}""")
    finished.click("Save config")
    finished.click("Launch 1 run")
    finished.sees("Launched run")
    wait_until(lambda: finished.sandbox.asked()[before:], 300)
    finished.sees_partitions(green=PARTITIONS, table="extractions")
    assert finished.sandbox.asked()[before:] == ["PAGE1X"]


def test_an_overwritten_file_and_a_changed_instruction_show_as_missing(finished):
    sandbox = finished.sandbox
    sandbox.add_pages([PAGES - 1], {PAGES - 1: "other words"})
    settle(sandbox)
    finished.sees_partitions(green=PARTITIONS - 1)

    sandbox.dataset["instruction"] = "Read the title."
    sandbox.save()
    finished.choose_first_partition("records")
    finished.click("Launch 1 run")
    finished.sees("Launched run")
    wait_until(lambda: len(sandbox.files("records")) == 1, 300, 1)
    finished.sees_partitions(green=1)
    finished.open("/assets/pages/records")
    finished.sees(re.compile(r'2 partitions made under an earlier definition.*"pages"\.records_g1'))


def test_a_cancelled_backfill_says_why(site):
    site.sandbox.dataset["gold"] = "missing.csv"
    site.sandbox.save()
    site.launch_all()
    query = "{ partitionBackfillsOrError(limit: 1) { ... on PartitionBackfills { results { id status } } } }"
    wait_until(lambda: site.ui.query(query)["results"][0]["status"].startswith("CANCEL"), 300, 2)
    site.open(f"/runs/b/{site.ui.query(query)['results'][0]['id']}")
    site.page.get_by_text("View error").click()
    site.sees(re.compile(r"The gold file .*missing\.csv does not exist"))
    assert site.ui.wait_for_backfill(300) == "CANCELED"
