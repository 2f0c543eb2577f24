"""`pagemill eval`."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from typing import Annotated, Any

import typer
from rich.table import Table

from pagemill.text import counted, printable_json, tally

from .options import JsonOption, ProjectOption, open_project, out

app = typer.Typer()
_CHANGES_SHOWN = 20
_VALUE_CHARACTERS = 60


@app.command("eval")
def evaluate(
    dataset: Annotated[str, typer.Argument(help="A dataset with labels. It need not have run.")],
    variants: Annotated[list[str] | None, typer.Argument(help="Entries of its `variants`. Default all.")] = None,
    gold_only: Annotated[bool, typer.Option("--gold-only", help="Leave corrections and audits out.")] = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Compare prompts and models by their accuracy.

    It runs the labelled items under each of the dataset's `variants`, and writes no table.
    """
    from pagemill.api.progress import progress_bar
    from pagemill.capacity import evaluate as evaluation
    from pagemill.store.export.values import to_json

    with ExitStack() as bars:

        def follow(variant: str, items: int) -> Callable[[], Any]:
            bars.close()
            return bars.enter_context(progress_bar(variant, items, shown=None, leave=False)).update

        result = evaluation.evaluate(open_project(project), dataset, variants or (), gold_only, follow)
    result = json.loads(to_json(result))
    if as_json:
        return print(printable_json(result, indent=2))
    out.print(f"{dataset}: {counted(result['items'], 'labelled item')}. In brackets are 95% intervals.")
    out.print(_table(result["variants"]), width=max(out.width, 24 * (len(result["variants"]) + 1)))
    for name, variant in result["variants"].items():
        if against := variant.get("against_base"):
            _show_difference(name, against)
    for note in result["notes"]:
        out.print(note)


def _share(share: float, interval: list[float]) -> str:
    return f"{share:.3f} ({interval[0]:.2f}–{interval[1]:.2f})"


def _table(variants: dict[str, Any]) -> Table:
    table, each = Table("", *variants, box=None), variants.values()
    for field in dict.fromkeys(field for one in each for field in one["fields"]):
        shares = (
            _share(one["fields"][field], one["intervals"][field]) if field in one["fields"] else "" for one in each
        )
        table.add_row(field, *shares)
    table.add_row("all fields", *(_share(one["accuracy"], one["interval"]) for one in each))
    table.add_row("items", *(tally(one["statuses"]) for one in each))
    figures = {
        "ANLS": ("anls", "{:.3f}"),
        "tokens read": ("prompt_tokens", "{:,}"),
        "tokens written": ("completion_tokens", "{:,}"),
        "seconds an item": ("seconds_per_item", "{:.3g}"),
        "1,000 items cost": ("usd_per_1000", "${:.3g}"),
    }
    for title, (key, form) in figures.items():
        if any(one.get(key) for one in each):
            table.add_row(title, *("not timed" if one[key] is None else form.format(one[key]) for one in each))
    return table


def _short(value: Any) -> str:
    text = printable_json(value)
    return text if len(text) <= _VALUE_CHARACTERS else f"{text[:_VALUE_CHARACTERS]}…"


def _show_difference(name: str, against: dict[str, Any]) -> None:
    verdict = "more than chance" if against["more_than_chance"] else "which may be chance"
    out.print(
        f"\n{name}: {100 * against['difference']:+.1f} points against base, {verdict} (p = {against['p_value']:.2g}). "
        f"{counted(against['better'], 'item')} got better and {against['worse']:,} worse."
    )
    for one in against["changes"][:_CHANGES_SHOWN]:
        values = f"{_short(one['before'])} -> {_short(one['after'])}; the label is {_short(one['expected'])}"
        out.print(f"  {one['change']:<7}{one['url'] or one['source']} {one['field']}: {values}")
    if (rest := len(against["changes"]) - _CHANGES_SHOWN) > 0:
        out.print(f"  and {rest:,} more values; --json lists them all.")
