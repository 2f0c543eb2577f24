"""The recipe of examples/fine-tune on labelled receipts: field accuracy before and after, on receipts held out.

    python -m benchmarks.fine_tune RECEIPTS FOLDER --trainer PYTHON_WITH_TRL

RECEIPTS has pages.parquet and gold.jsonl. The training receipts' labels go in as corrections, as a person's would.
A step whose result is in FOLDER is not done again.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from benchmarks.harness import PAGEMILL

RECIPE = Path(__file__).parents[1] / "examples/fine-tune"
FIELDS = ("company", "date", "total")
Row = dict[str, Any]


def write_lines(path: Path, rows: list[Row]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def follow_recipe(folder: Path, pages: list[Row], taught: list[Row], held_out: list[Row], trainer: list[str]) -> Row:
    """Returns the JSON of `pagemill eval`."""

    def pagemill(*arguments: str, check: bool = True) -> str:
        return subprocess.run(
            [*PAGEMILL, *arguments], cwd=folder, check=check, stdout=subprocess.PIPE, text=True
        ).stdout

    if not (folder / "pagemill.yaml").exists():
        shutil.copytree(RECIPE, folder, dirs_exist_ok=True)
        wanted = {label["url"] for label in (*taught, *held_out)}
        write_lines(folder / "receipts.jsonl", [page for page in pages if page["url"] in wanted])
        write_lines(folder / "gold.jsonl", held_out)
    try:
        if not (folder / "train.jsonl").exists():
            print(pagemill("run", check=False))  # The small model may fail the check on the share of valid replies.
            ids = json.loads(pagemill("sql", "SELECT _url, _id FROM receipts.records", "--format", "json"))
            ids = {row["_url"]: row["_id"] for row in ids}
            labels = [label for label in taught if label["url"] in ids]
            cells = [{"id": ids[one["url"]], "field": name, "value": one[name]} for one in labels for name in FIELDS]
            write_lines(folder / "corrections.jsonl", cells)
            print(pagemill("correct", "receipts", "corrections.jsonl"))
            print(pagemill("export", "receipts", "--for-training", "--to", "train.jsonl"))
            pagemill("server", "stop")
        if not (folder / "adapter/adapter_config.json").exists():
            subprocess.run([trainer[0], "train.py", "train.jsonl", "adapter", *trainer[1:]], cwd=folder, check=True)
        if not (folder / "merged").exists():
            print(pagemill("merge-lora", "HuggingFaceTB/SmolLM2-135M-Instruct", "adapter", "merged"))
        print(pagemill("eval", "receipts", "--gold-only"))
        return json.loads(pagemill("eval", "receipts", "--gold-only", "--json"))
    finally:
        pagemill("server", "stop")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("receipts", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trainer", default=sys.executable, help="a Python that has TRL and peft")
    parser.add_argument("--train", type=int, default=60)
    parser.add_argument("--held-out", type=int, default=30)
    arguments = parser.parse_args()
    labels = [json.loads(line) for line in (arguments.receipts / "gold.jsonl").read_text().splitlines()]
    random.Random(0).shuffle(labels)
    held_out, taught = labels[: arguments.held_out], labels[arguments.held_out :][: arguments.train]
    pages = pq.read_table(arguments.receipts / "pages.parquet").to_pylist()
    result = follow_recipe(arguments.folder.absolute(), pages, taught, held_out, [arguments.trainer])
    print(json.dumps({name: one["fields"] | {"all": one["accuracy"]} for name, one in result["variants"].items()}))


if __name__ == "__main__":
    main()
