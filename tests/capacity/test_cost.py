import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from pagemill.capacity.figures import gather_figures
from pagemill.errors import UsageError
from pagemill.project.cost import CostSettings
from pagemill.project.loader import load_project
from pagemill.report.cost import estimate
from tests.support.benches import bench_content, pagemill

# 25,920 over 3 x 12 x 720 hours is $1 an hour, and 5% a year adds $0.15. A kW costs $0.13 an hour.
MACHINE = {"hardware_usd": 25_920, "active_kw": 2, "idle_kw": 1, "items_per_hour": 10_000}
PROJECT = "datasets: {scans: {task: ocr, source: scans}}\ncost: {hardware_usd: 25920, active_kw: 2, idle_kw: 1}\n"


def cost(**figures):
    return estimate(CostSettings(**MACHINE | figures))


@pytest.mark.parametrize(
    ("demand", "an_hour", "a_thousand"), [(1, 1.41, 0.141), (0.5, 1.345, 0.269), (0.1, 1.293, 1.293)]
)
def test_cost_worked_out_by_hand(demand, an_hour, a_thousand):
    result = cost(demand=demand, pages_per_item=4)
    assert result["usd_per_hour"] == approx(an_hour)
    assert result["usd_per_1000"] == approx(a_thousand)
    assert result["usd_per_1000_pages"] == approx(a_thousand / 4)
    assert {level["demand"]: level["usd_per_1000"] for level in cost()["by_demand"]}[demand] == approx(a_thousand)


def test_a_price_by_the_page_is_that_of_its_items_pages():
    by_page = cost(pages_per_item=4, price_per_1000_pages=0.5)["break_even"]
    assert by_page == cost(price_per_1000=2)["break_even"]
    with pytest.raises(UsageError, match="not both"):
        gather_figures({"price_per_1000": 1, "price_per_1000_pages": 1}, None, None, None)


def test_every_constant_can_be_set():
    result = cost(years=2, upkeep_share=0.1, hours_per_month=360, pue=1.5, usd_per_kwh=0.2)
    assert result["hardware_usd_per_hour"] == approx(3 + 0.6)
    assert result["power_usd_per_hour"] == approx(0.6)


def test_a_backlog_runs_at_full_demand():
    assert cost(backlog=900_000, demand=0.1)["backlog"] == approx({"items": 900_000, "hours": 90, "usd": 126.9})


def test_break_even():
    assert cost(price_per_1000=0.269)["break_even"] == approx(
        {"price_per_1000": 0.269, "demand": 0.5, "items_per_month": 3_600_000}
    )
    assert cost(price_per_1000=0.14)["break_even"]["demand"] is None


@given(st.floats(0.001, 0.999), st.floats(0, 10))
def test_break_even_inverts_the_cost(demand, idle_kw):
    price = cost(demand=demand, idle_kw=idle_kw)["usd_per_1000"]
    assert cost(price_per_1000=price, idle_kw=idle_kw)["break_even"]["demand"] == approx(demand)


def test_guesses_are_named():
    assert cost()["assumed"] == []
    assert estimate(CostSettings(items_per_hour=1, idle_kw=0))["assumed"] == ["hardware_usd", "active_kw"]


@pytest.mark.parametrize("wrong", [{"demand": 0}, {"demand": 50}, {"items_per_hour": float("nan")}, {"idle_kw": -1}])
def test_a_wrong_figure_names_its_flag(wrong):
    with pytest.raises(UsageError, match=f"--{next(iter(wrong)).replace('_', '-')} should be"):
        gather_figures(MACHINE | wrong, None, None, None)


def test_flags_beat_a_bench_which_beats_the_report(tmp_path):
    (tmp_path / "pagemill.yaml").write_text(PROJECT)
    project, bench = load_project(tmp_path), tmp_path / "bench.json"
    with pytest.raises(UsageError, match="no measured rate"):
        gather_figures({}, project, "scans", None)
    report = tmp_path / "store/scans/report/report.json"
    report.parent.mkdir(parents=True)
    report.write_text(
        json.dumps({"pages_per_item": 2, "items": 100, "statuses": {"ok": 90, "skipped": 10}, "valid_per_s": 2})
    )
    bench.write_text(json.dumps(bench_content(rate=10)))

    reported = gather_figures({}, project, "scans", None)
    assert (reported.items_per_hour, reported.backlog, reported.hardware_usd) == (7200, 90, 25_920)
    benched = gather_figures({}, project, "scans", bench)
    assert (benched.items_per_hour, benched.backlog, benched.pages_per_item) == (36_000, 90, 2)
    flagged = gather_figures({"items_per_hour": 5, "hardware_usd": 0}, project, "scans", bench)
    assert (flagged.items_per_hour, flagged.hardware_usd) == (5, 0)


def test_the_command_needs_no_project(tmp_path):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in MACHINE.items()]
    as_json = pagemill("cost", *flags, "--demand", 0.5, "--json", cwd=tmp_path)
    assert json.loads(as_json.stdout)["usd_per_1000"] == approx(0.269)
    text = pagemill("cost", *flags, "--backlog", 900_000, "--price", 0.269, cwd=tmp_path).stdout
    assert "$0.1410 per 1,000 items" in text and "90.00 hours and cost $126.90" in text and "50.00% demand" in text
    bare = pagemill("cost", cwd=tmp_path)
    assert bare.returncode == 2 and "--items-per-hour" in bare.stderr
