"""How much `target_accuracy` accepts, and how often its promise is broken, on scripted models.

    python -m benchmarks.promise [--draws 200] [--run] [--by ui]

Each draw has 4,000 values, of which 600 at random are labelled, and the target is 0.98. A promise is broken where
under 0.98 of the accepted values are right. With --run, one draw goes through `pagemill run` on the simulator, or
through a backfill in the UI.
"""

import argparse
import json
import random
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from benchmarks.dagster_ui import backfill_in_the_ui
from benchmarks.harness import pagemill, run_and_stop, running_simulator, write_project
from pagemill.quality.calibration import MODEL
from pagemill.quality.learning import LabelledValue, learn

Model = Callable[[random.Random], tuple[float, float]]  # gives how sure it says it is, and its chance of being right
_VALUES, _LABELS, _TARGET = 4000, 600, 0.98


def _calibrated(chance: random.Random) -> tuple[float, float]:
    """Nearly sure of 70% of its values, and right about 91% of the time."""
    sure = chance.uniform(0.995, 1) if chance.random() < 0.7 else chance.uniform(0.45, 0.96)
    return sure, sure


MODELS: dict[str, Model] = {
    "calibrated": _calibrated,
    "sliding": lambda chance: ((sure := 1 - 0.36 * chance.random() ** 3), sure),
    "just under the target": lambda chance: (chance.uniform(0.9, 1), _TARGET - 0.003),
}


def _values(model: Model, chance: random.Random) -> list[tuple[float, bool]]:
    return [(sure, chance.random() < right) for sure, right in (model(chance) for _ in range(_VALUES))]


def draws(model: Model, count: int) -> dict[str, float]:
    shares, accuracies, overall = [], [], []
    for seed in range(count):
        values = _values(model, random.Random(seed))
        labels = [LabelledValue(MODEL, "price", *value) for value in values[:_LABELS]]
        rule = learn(labels, _TARGET).rule(MODEL, "price")
        taken = [right for sure, right in values if rule.threshold and rule.confidence(sure) >= rule.threshold]
        shares.append(len(taken) / _VALUES)
        accuracies += [statistics.fmean(taken)] if taken else []
        overall.append(statistics.fmean(right for _, right in values))
    return {
        "right": round(statistics.fmean(overall), 3),
        "median_share": statistics.median(shares),
        "at_least_60_percent": sum(share >= 0.6 for share in shares) / count,
        "broken": sum(accuracy < _TARGET for accuracy in accuracies) / count,
    }


def _through_a_run(folder: Path, by: str) -> dict[str, Any]:
    """A wrong value is another price of its page, so the model's own doubt is all that can tell."""
    values, answers = _values(_calibrated, random.Random(0)), {}
    with (folder / "pages.jsonl").open("w") as pages, (folder / "gold.jsonl").open("w") as gold:
        for number, (sure, right) in enumerate(values):
            url, price = f"https://shop.test/{number}", number + 0.5
            text = f"PAGE{number}X\n\nPrice: ${price:.2f}\n\nPrice: ${price + 7:.2f}"
            print(json.dumps({"url": url, "markdown": text}), file=pages)
            answers[f"PAGE{number}X"] = {"price": price + 7 * (not right), "_sure": {"price": sure}}
            if number % 20 < 3:
                print(json.dumps({"url": url, "price": price}), file=gold)
    (folder / "answers.json").write_text(json.dumps(answers))
    schema = {"type": "object", "properties": {"price": {"type": "number"}}}
    dataset = {"source": "pages.jsonl", "schema": schema, "gold": "gold.jsonl", "target_accuracy": _TARGET}
    with running_simulator(folder / "sim.log", "--sim-answers", str(folder / "answers.json")) as url:
        write_project(folder, {"model": "m", "url": url}, dataset)
        (backfill_in_the_ui if by == "ui" else run_and_stop)(folder)
    print(pagemill(folder, "status"), end="")
    doubted = set(pq.read_table(folder / "store/pages/review")["url"].to_pylist())
    taken = [right for number, (_, right) in enumerate(values) if f"https://shop.test/{number}" not in doubted]
    report = json.loads((folder / "store/pages/report/report.json").read_text())
    found = {"not_in_review": len(taken) / _VALUES, "of_them_right": statistics.fmean(taken) if taken else None}
    return found | {"reported": report["quality"]["accepted"]["price"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--run", action="store_true")
    parser.add_argument("--by", choices=["run", "ui"], default="run")
    arguments = parser.parse_args()
    for name, model in MODELS.items():
        print(json.dumps({"model": name} | draws(model, arguments.draws)))
    if arguments.run:
        with tempfile.TemporaryDirectory() as folder:
            print(json.dumps(_through_a_run(Path(folder), arguments.by)))


if __name__ == "__main__":
    main()
