"""The recipe of examples/fine-tune, small, on a real model."""

import os
import sys

import pytest

from benchmarks.fine_tune import follow_recipe

pytestmark = [pytest.mark.fine_tune, pytest.mark.timeout(1200)]
SHOPS = ("WREN BOOKS", "OTTER CAFE", "HERON TOOLS", "FINCH FLORIST")


def test_the_tuned_model_learns_a_convention_that_only_the_corrections_hold(tmp_path):
    """No receipt has a date, and people write `undated` for that."""
    labels = [
        {"url": f"https://till.example/{n}", "company": SHOPS[n % 4], "date": "undated", "total": 3.25 + 2 * n}
        for n in range(16)
    ]
    pages = [{"url": one["url"], "markdown": f"{one['company']}\nTOTAL {one['total']}\nTHANK YOU"} for one in labels]
    trainer = [os.environ.get("TRL_PYTHON", sys.executable), "--epochs", "3"]
    variants = follow_recipe(tmp_path, pages, labels[:12], labels[12:], trainer)["variants"]
    assert len((tmp_path / "train.jsonl").read_text().splitlines()) == 12
    assert (variants["base"]["fields"]["date"], variants["tuned"]["fields"]["date"]) == (0, 1)
    assert variants["tuned"]["accuracy"] > variants["base"]["accuracy"]
