import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.dagster_ui import running_ui
from tests.support.simulator import wait_until

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")


@pytest.mark.skipif(not BROWSER, reason="no chromium on PATH")
@pytest.mark.timeout(600)
def test_a_backfill_launched_in_the_browser_completes_under_its_first_definition(sandbox):
    sandbox.add_warc("a.warc.gz", range(40))
    sandbox.dataset["partition_size"] = 10
    sandbox.save()
    with running_ui(sandbox.root) as ui, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page(viewport={"width": 1400, "height": 800})
        page.set_default_timeout(120_000)
        page.route(lambda url: not url.startswith(ui.url), lambda route: route.abort())
        page.goto(f"{ui.url}/locations/pagemill/asset-groups/pages")
        page.get_by_role("button", name="Materialize all").click()
        page.get_by_role("button", name="All", exact=True).click()
        page.get_by_role("button", name="Launch backfill").click()

        wait_until(lambda: sandbox.files("captures"), 180)
        sandbox.dataset["schema"] = {"type": "object", "properties": {"edited": {"type": "string"}}}
        sandbox.save()
        assert ui.wait_for_backfill(400) == "COMPLETED_SUCCESS"

        page.goto(f"{ui.url}/assets/pages/records")
        expect(page.get_by_text("The valid replies as typed rows").first).to_be_visible(timeout=60_000)
    assert sorted(row["title"] for row in sandbox.rows("records")) == sorted(f"PAGE{n}X" for n in range(40))
    assert json.loads((sandbox.root / "store/pages/report/report.json").read_text())["statuses"] == {"valid": 40}
    assert sandbox.simulator_report()["starts"] == 1
