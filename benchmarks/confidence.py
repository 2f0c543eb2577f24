"""How well confidence tells a real model's right values from its wrong ones, on labelled receipts.

    python -m benchmarks.confidence RECEIPTS_DIR [--first 150] [--receipts 200] [--model NAME] [--url URL]
                                    [--keep DIR] [--second-read]

RECEIPTS_DIR holds pages.parquet and gold.jsonl (url, company, date, total). The weights were chosen on its first 150
receipts. AUROC is the chance that a right value scores above a wrong one. With labels, each fifth of the receipts is
scored by a calibration on the others. It runs `pagemill run` on the server at URL, or else on the embedded engine.
"""

import argparse
import json
import random
import shutil
import statistics
import tempfile
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.harness import run_and_stop
from pagemill.project.loader import load_project
from pagemill.quality.learning import LabelledValue, learn
from pagemill.stages.labels import Labels

_FOLDS, _RESAMPLES = 5, 300
_DATASET = {
    "source": "pages.parquet",
    "instruction": "Extract the receipt.",
    "max_output_tokens": 96,
    "schema": {
        "type": "object",
        "properties": {
            "company": {"type": "string", "maxLength": 80},
            "date": {"type": "string", "maxLength": 20},
            "total": {"type": "number"},
        },
        "required": ["company", "date", "total"],
        "additionalProperties": False,
    },
    "min_valid_share": 0,
    "gold": "gold.jsonl",
}
Scored = list[list[tuple[float, bool]]]  # for each item, its values' scores and whether they are right


def auroc(items: Scored) -> float:
    right, wrong = ([score for item in items for score, is_right in item if is_right == kind] for kind in (True, False))
    return statistics.fmean((one > other) + (one == other) / 2 for one in right for other in wrong)


def _with_interval(items: Scored) -> str:
    chance = random.Random(0)
    again = sorted(auroc(chance.choices(items, k=len(items))) for _ in range(_RESAMPLES))
    return f"{auroc(items):.3f} ({again[_RESAMPLES // 40]:.2f} to {again[-_RESAMPLES // 40]:.2f})"


def _figures(folder: Path, name: str) -> dict[str, Any]:
    labels, items, found = Labels(load_project(folder), name), {}, {}
    for score in sorted(labels.scores, key=lambda score: score.item["url"]):
        for path, right in score.values:
            signals = labels.said(score.item).signals
            items.setdefault(score.item["id"], []).append(LabelledValue("", path, signals.score(path), right))
            found.setdefault(score.item["id"], []).append((float(not signals.is_absent(path)), right))
    values, calibrated = list(items.values()), []
    for fold in range(_FOLDS):
        taught = learn((one for place, item in enumerate(values) if place % _FOLDS != fold for one in item), None)
        for item in values[fold::_FOLDS]:
            calibrated.append([(taught.rule("", one.field).confidence(one.score), one.right) for one in item])
    return {
        "dataset": name,
        "receipts": len(values),
        "right": round(statistics.fmean(one.right for item in values for one in item), 3),
        "found_in_the_page_alone": _with_interval([*found.values()]),
        "no_labels": _with_interval([[(one.score, one.right) for one in item] for item in values]),
        "with_labels": _with_interval(calibrated),
    }


def _write_project(folder: Path, receipts: Path, first: int, count: int, project: dict[str, Any]) -> None:
    lines = (receipts / "gold.jsonl").read_text().splitlines()[first : first + count]
    pages = pq.read_table(receipts / "pages.parquet")
    folder.mkdir(parents=True, exist_ok=True)
    pq.write_table(
        pages.filter(pc.field("url").isin([json.loads(one)["url"] for one in lines])), folder / "pages.parquet"
    )
    (folder / "gold.jsonl").write_text("\n".join(lines))
    (folder / "pagemill.yaml").write_text(json.dumps(project))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--first", type=int, default=150)
    parser.add_argument("--receipts", type=int, default=200)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--keep", type=Path, help="keep the project here; a second run then replays its replies")
    parser.add_argument("--url")
    parser.add_argument("--second-read", action="store_true", help="also with `second_read`")
    arguments = parser.parse_args()
    server = {"model": arguments.model, "max_in_flight": 2}
    server |= {"url": arguments.url} if arguments.url else {"engine": "embedded"}
    datasets = {"one_read": _DATASET} | (
        {"two_reads": _DATASET | {"second_read": True}} if arguments.second_read else {}
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        shutil.rmtree(folder / "store", ignore_errors=True)
        _write_project(
            folder,
            arguments.data,
            arguments.first,
            arguments.receipts,
            {"servers": {"main": server}, "datasets": datasets},
        )
        run_and_stop(folder)
        for name in datasets:
            print(json.dumps(_figures(folder, name)))


if __name__ == "__main__":
    main()
