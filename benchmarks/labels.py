"""Whether scoring against `gold` is linear: the CPU time for ten times the labels, over that for the few.

python -m benchmarks.labels [--labels 1000]
"""

import argparse
import json
import time
from collections.abc import Callable
from typing import Any

from pagemill.quality.calibration import MODEL
from pagemill.quality.learning import LabelledValue, learn
from pagemill.quality.matching import match_labels
from pagemill.tasks.extract import ExtractTask
from pagemill.tasks.scoring import Label, Labelled
from pagemill.tasks.settings import TaskSettings

_RECORD = {"type": "object", "properties": {"name": {"type": "string"}, "price": {"type": "number"}}}
_LISTING = {"type": "object", "properties": {"goods": {"type": "array", "items": _RECORD}}}
Case = tuple[dict[str, Any], list[Label], list[Labelled]]


def _record(number: int, said: bool = False) -> dict[str, Any]:
    return {"name": f"thing {number}", "price": number % 50 + (said and number % 100 == 0)}


def _label(number: int, **names: str) -> Label:
    return Label({field: [value] for field, value in _record(number).items()}, names, ("file",), number)


def _item(id_: str, value: Any, **columns: Any) -> Labelled:
    usual = {"id": id_, "capture_id": id_, "source": "file", "url": None, "page": None, "fetched_us": 0}
    return usual | {"status": "valid", "output": json.dumps(value)} | columns


def _archive(count: int) -> Case:
    items = [_item(str(number), _record(number, True), url=f"http://a.test/{number}") for number in range(count)]
    return {"schema": _RECORD}, [_label(number, url=f"http://a.test/{number}") for number in range(count)], items


def _document(count: int) -> Case:
    items = [_item(str(number), _record(number, True), capture_id="c", page=number + 1) for number in range(count)]
    return {"schema": _RECORD}, [_label(number, page=str(number + 1)) for number in range(count)], items


def _listing(count: int) -> Case:
    items = [_item("c", {"goods": [_record(number, True) for number in reversed(range(count))]})]
    return {"schema": _LISTING, "records_from": "goods"}, list(map(_label, range(count))), items


def _seconds(case: Callable[[int], Case], count: int) -> float:
    settings, labels, items = case(count)
    scorer = ExtractTask(TaskSettings.model_validate(settings)).scorer
    started = time.process_time()
    scores = scorer.score(match_labels(labels, items)[0])
    learn((LabelledValue(MODEL, one.field, 1 / (2 + at), not one.errors) for at, one in enumerate(scores)), 0.98)
    seconds = time.process_time() - started
    if (len(scores), sum(one.errors for one in scores)) != (2 * count, -(-count // 100)):
        raise RuntimeError("The scores are wrong.")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--labels", type=int, default=1000)
    count = parser.parse_args().labels
    for name, case in {"one archive": _archive, "one document's pages": _document, "one list": _listing}.items():
        few, many = (min(_seconds(case, size) for _ in range(3)) for size in (count, 10 * count))
        print(
            json.dumps({"labels of": name, "seconds": [round(few, 3), round(many, 3)], "ratio": round(many / few, 1)})
        )


if __name__ == "__main__":
    main()
