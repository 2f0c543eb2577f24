import io
import re

import pytest
from PIL import Image, ImageStat
from playwright.sync_api import expect, sync_playwright

from tests.support import scans
from tests.support.browser import CHROMIUM, needs_chromium
from tests.support.reviewing import reviewing

pytestmark = needs_chromium


@pytest.fixture
def page(invoices):
    """It may fetch nothing but from loopback, and may throw nothing."""
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        page, fetched, faults = browser.new_page(), [], []
        page.on("request", lambda request: fetched.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        yield page
    assert not faults and all(url.startswith("http://127.0.0.1:") for url in fetched)


def correct(page, text):
    page.keyboard.press("c")
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def on_file(page, name):
    expect(page.locator("#source-name")).to_have_text(name)


def test_reviewing_correcting_undoing_and_looking_up_web_pages(invoices, page):
    (invoices.root / "crawl/INV-2.md").unlink()
    words = "💡 &lt;img src=x onerror=alert(1)&gt; Invoice INV-2 is for net, rush work."
    lines = "".join(f"<p>{line}</p>" for line in ("Bolts 4.00", "Hinges 6.00", "Varnish 2.00", "Total 12.00"))
    (invoices.root / "crawl/INV-2.html").write_text(f"<meta charset=utf-8><h1>{words}</h1>{lines}")
    invoices.build()
    with reviewing(invoices.project) as reviewer:
        page.goto(reviewer.url)
        value, left, name = page.locator("#value"), page.locator("#left"), page.locator("#field-name")
        expect(left).to_have_text("4")
        page.get_by_label("Field").select_option("total")
        expect(left).to_have_text("2")
        expect(value).to_have_text("77")
        expect(page.locator("#sheet mark.hint")).to_have_text("Total 12.00")
        first, second = (entry["source"].rpartition("/")[2] for entry in reviewer.queue(field="total"))

        correct(page, "plenty")
        expect(page.get_by_role("alert")).to_have_text("plenty is no number.")
        page.keyboard.type("12,00")
        page.keyboard.press("Enter")
        on_file(page, second)
        page.keyboard.press("x")
        expect(page.get_by_role("heading", name="All done")).to_be_visible()
        page.keyboard.press("u")
        expect(value).to_have_text("77")
        expect(left).to_have_text("1")
        expect(name).to_be_visible()
        page.keyboard.press("a")
        expect(left).to_have_text("0")

        page.keyboard.press("/")
        page.keyboard.type("inv-2.html")
        page.keyboard.press("Enter")
        expect(page.locator("#entries li")).to_have_count(1)
        on_file(page, "INV-2.html")
        expect(page.locator("#sheet mark.current")).to_have_text("INV-2")
        expect(page.locator("#sheet")).to_contain_text("img src=x onerror")
        assert not page.locator("#sheet img").count()
        page.keyboard.press("l")
        page.keyboard.press("l")
        expect(name).to_have_text("due")
        correct(page, "24 March 2026")
        expect(page.get_by_role("status")).to_have_text("Corrected: due")
    records = {row["_source"].rpartition("/")[2]: row for row in invoices.rows("records")}
    assert (records[first]["total"], records[second]["total"], str(records["INV-2.html"]["due"])) == (
        12,
        77,
        "2026-03-24",
    )
    assert {row["field"] for row in invoices.rows("review")} == {"lines[2].amount"}


def test_the_keys_still_work_after_the_last_value_is_corrected(invoices, page):
    invoices.said["INV-2"]["total"] = 12
    invoices.build()
    with reviewing(invoices.project) as reviewer:
        page.goto(f"{reviewer.url}/review/pages#mode=queue&field=total")
        expect(page.locator("#value")).to_have_text("77")
        correct(page, "12")
        expect(page.get_by_role("heading", name="All done")).to_be_visible()
        page.keyboard.press("u")
        expect(page.get_by_role("status")).to_have_text("Undone: total")
        expect(page.locator("#value")).to_have_text("77")
    assert invoices.records("INV-1")[0]["total"] == 77


def test_auditing_a_scan_that_lies_on_its_side(invoices, page):
    for file in invoices.root.glob("crawl/*"):
        file.unlink()
    lines = ["Invoice INV-1 from the ironmonger", "Thank you for your custom this year", "The total to pay is 4812"]
    scans.printed([*scans.LINES[:2], *lines]).rotate(90, expand=True).save(invoices.root / "crawl/scan.png")
    invoices.said = {"ironmonger": {"number": "INV-1", "total": 4812}}
    invoices.dataset["target_accuracy"] = 0.9
    invoices.build()
    with reviewing(invoices.project) as reviewer:
        page.goto(f"{reviewer.url}/review/pages#mode=audit&field=total")
        box, total = page.locator(".box.current"), page.locator("#standing li", has_text="total")
        expect(page.locator("#quote mark")).to_have_text("4812")
        expect(page.locator("#confidence")).to_be_empty()
        expect(total).to_contain_text(re.compile(r"no labels\d+ more to show 90%"))
        inside, whole = box.bounding_box(), page.locator("figure").bounding_box()
        assert inside["width"] < whole["width"] / 5 and inside["y"] > whole["y"] + whole["height"] / 2
        assert ImageStat.Stat(Image.open(io.BytesIO(box.screenshot())).convert("L")).stddev[0] > 50  # It holds print.
        page.keyboard.press("t")
        expect(page.locator("#sheet mark.current")).to_have_text("4812")

        page.keyboard.press("s")
        expect(total).to_contain_text("0 of 1 right")
        page.keyboard.press("u")
        expect(total).to_contain_text("no labels")
        expect(box.or_(page.locator("#sheet mark.current"))).to_be_visible()
        correct(page, "4813")
        expect(page.get_by_role("heading", name="Nothing left to draw")).to_be_visible()

        page.set_viewport_size({"width": 375, "height": 720})
        page.get_by_label("Field").select_option("")
        expect(page.locator("#value")).to_have_text("INV-1")
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        page.get_by_role("button", name="Accept").click()
        expect(page.locator("#standing li", has_text="number")).to_contain_text("1 of 1 right")
    assert [(row["total"], row["_corrected"]) for row in invoices.rows("records")] == [(4813, ["total"])]
