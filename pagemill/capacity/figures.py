"""Where the cost model's figures come from: flags, then a bench file, the project's `cost`, and a dataset's report."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from pagemill.capacity.benchfile import read_bench
from pagemill.errors import UsageError
from pagemill.project.cost import CostSettings
from pagemill.status import Status

if TYPE_CHECKING:
    from pagemill.project.model import Project

_PRICES = ("price_per_1000", "price_per_1000_pages")


def _from_report(project: "Project", name: str) -> dict[str, Any]:
    from pagemill.store.dataset import DatasetStore  # pyarrow is slow to import, and flags alone do not need it

    project.dataset(name)
    store = DatasetStore(project, name)
    if not (report := store.files.read_json(store.report_file("json"))):
        return {}
    found = {
        "items_per_hour": 3600 * (report.get("valid_per_s") or 0),
        "pages_per_item": report.get("pages_per_item"),
        "backlog": report["items"] - report["statuses"].get(Status.SKIPPED, 0),
    }
    return {key: value for key, value in found.items() if value}


def _from_bench(path: Path) -> dict[str, Any]:
    bench = read_bench(path)
    if not bench.valid_per_s:
        raise UsageError(f"{path} holds no valid item, so it gives no capacity; mend the server and bench again.")
    return {"items_per_hour": 3600 * bench.valid_per_s}


def gather_figures(
    flags: Mapping[str, Any], project: "Project | None", dataset: str | None, bench: Path | None
) -> CostSettings:
    figures = _from_report(project, dataset) if project and dataset else {}
    if project:
        figures |= project.settings.cost.model_dump(exclude_unset=True, exclude_none=True)
    figures |= _from_bench(bench) if bench else {}
    if all(flags.get(name) is not None for name in _PRICES):
        raise UsageError("Give --price-per-1000 or --price-per-1000-pages, and not both.")
    if any(flags.get(name) is not None for name in _PRICES):
        figures = {name: figure for name, figure in figures.items() if name not in _PRICES}
    figures |= {name: flags[name] for name in CostSettings.model_fields if flags.get(name) is not None}
    if dataset and "items_per_hour" not in figures:
        raise UsageError(
            f"The dataset {dataset} has no measured rate; run it first, or give --bench FILE or --items-per-hour."
        )
    try:
        return CostSettings.model_validate(figures)
    except ValidationError as error:
        first = error.errors()[0]
        flag = str(first["loc"][0]).replace("_", "-")
        raise UsageError(f"--{flag} {first['msg'].removeprefix('Input ')}.") from None
