"""Grounding's precision, recall and cost on labelled pages.

    python -m benchmarks.grounding WEB_DIR [--misses]

WEB_DIR holds SET/gold.jsonl and its pages. Each labelled value is looked for in its page's Markdown. So are two wrong
ones for each: the label of another page, and the right value with one digit or letter changed.
"""

import argparse
import gzip
import json
import random
import re
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from benchmarks.tools.fact_survival import FIELDS, gold_pages
from pagemill.convert.html.convert import convert_html
from pagemill.convert.html.settings import ConverterSettings
from pagemill.decoding import to_text
from pagemill.errors import ItemError
from pagemill.quality.grounding import ground
from pagemill.tasks.numbers import number_readings
from pagemill.tasks.values.labels import alternatives
from pagemill.tasks.values.similarity import same_value

Labels = dict[str, list[Any]]


def _pages(web: Path) -> Iterator[tuple[str, str, Labels]]:
    for name, key, row in gold_pages(web):
        html = to_text(gzip.decompress((web / key).read_bytes()), None)
        try:
            text = convert_html(html, row["url"], ConverterSettings(), web).markdown
        except ItemError:
            text = ""
        labels = {field.removeprefix("publish_"): alternatives(row.get(field)) for field in FIELDS[name]}
        if "price" in labels:
            labels["price"] = [float(number) for one in labels["price"] if (number := number_readings(one).get("."))]
        yield key, text, {field: values for field, values in labels.items() if values}


def _near_miss(value: Any, chance: random.Random) -> Any:
    if isinstance(value, float):
        return round(value + chance.choice((0.1, 1, 10)), 2)
    if re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        return (date.fromisoformat(value) + timedelta(chance.choice((-1, 1, 30)))).isoformat()
    place = chance.choice([at for at, character in enumerate(value) if character.isalnum()] or [0])
    other = str((int(value[place]) + 1) % 10) if value[place].isdecimal() else "q"
    return value[:place] + other + value[place + 1 :]


def _is_found(value: Any, text: str) -> bool:
    return ground(value, text, {}, [])[0]["start"] is not None


def _figures(counts: Counter[str]) -> dict[str, float]:
    """Precision is of the values that were found, of which two in three tried were wrong."""
    found_wrong, absent_right = counts["wrong found"], counts["right"] - counts["right found"]
    flagged_wrong = counts["wrong"] - found_wrong
    return {
        "labels": counts["right"],
        "precision": round(counts["right found"] / (counts["right found"] + found_wrong), 3),
        "recall": round(counts["right found"] / counts["right"], 3),
        "review_precision": round(flagged_wrong / (flagged_wrong + absent_right), 3),
        "review_recall": round(flagged_wrong / counts["wrong"], 3),
    }


def _milliseconds(values: list[Any], text: str) -> float:
    started = time.process_time()
    ground(values, text, {}, [])
    return 1000 * (time.process_time() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("web", type=Path)
    parser.add_argument("--misses", action="store_true", help="list each value that was judged wrongly")
    arguments = parser.parse_args()
    pages, chance = list(_pages(arguments.web)), random.Random(0)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for key, text, labels in pages:
        for field, accepted in labels.items():
            other = chance.choice([theirs[field][0] for _, _, theirs in pages if field in theirs])
            tried = [("right", accepted)] + [
                ("wrong", [value])
                for value in (other, _near_miss(accepted[0], chance))
                if not any(same_value(value, one) for one in accepted)
            ]
            for kind, values in tried:
                found = any(_is_found(value, text) for value in values)
                for group in ("all", field):
                    counts[group].update([kind] + [f"{kind} found"] * found)
                if arguments.misses and found != (kind == "right"):
                    print(key, field, kind, values)
    for group, counted in counts.items():
        print(json.dumps({"field": group, **_figures(counted)}))
    costs = [_milliseconds([values[0] for values in labels.values()], text) for _, text, labels in pages]
    cost = {"median": round(statistics.median(costs), 3), "mean": round(statistics.fmean(costs), 3)}
    print(json.dumps({"pages": len(pages), "cpu_ms_a_page": cost}))


if __name__ == "__main__":
    main()
