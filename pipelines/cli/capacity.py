"""`pagemill bench`, `compare` and `tune`."""

import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .options import JsonOption, out

if TYPE_CHECKING:
    from pagemill.capacity.gate import Comparison

app = typer.Typer()
_CHANGES_SHOWN = 50
_VALUE_CHARACTERS = 100


@app.command()
def compare(
    control: Annotated[Path, typer.Argument(help="The bench file of the server in use.")],
    candidate: Annotated[Path, typer.Argument(help="The bench file of the server that would replace it.")],
    min_speedup: Annotated[float, typer.Option(min=0, help="The least ratio of valid items a second.")] = 1.05,
    max_divergence: Annotated[float, typer.Option(min=0, max=1, help="From the control's predictions.")] = 0.005,
    concurrency_tolerance: Annotated[float, typer.Option(min=0, max=1, help="Between alone and under load.")] = 0.05,
    as_json: JsonOption = False,
) -> None:
    """Accept (exit 0) or refuse (exit 1) a candidate server, from two bench files."""
    from pagemill.capacity import gate
    from pagemill.capacity.benchfile import read_bench

    limits = gate.Limits(min_speedup, max_divergence, concurrency_tolerance)
    comparison = gate.compare(read_bench(control), read_bench(candidate), limits)
    if as_json:
        print(json.dumps(dataclasses.asdict(comparison), indent=2))
    else:
        _show_comparison(comparison)
    raise typer.Exit(0 if comparison.accepted else 1)


def _short(value: Any) -> str:
    """As JSON, so that a model's control characters never reach the terminal."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _VALUE_CHARACTERS else f"{text[:_VALUE_CHARACTERS]}…"


def _show_comparison(comparison: "Comparison") -> None:
    for verdict in comparison.verdicts:
        out.print(f"{'pass' if verdict.passed else 'FAIL'}  {verdict.name:<26}{verdict.detail}")
    changes = comparison.changes
    out.print(f"\nPredictions that changed: {len({change.id for change in changes}):,}")
    for change in changes[:_CHANGES_SHOWN]:
        before, after = change.before, change.after
        if isinstance(before, str) and isinstance(after, str) and len(before) > _VALUE_CHARACTERS:
            same = next((at for at, pair in enumerate(zip(before, after, strict=False)) if len(set(pair)) > 1), None)
            start = max(0, (min(len(before), len(after)) if same is None else same) - 20)
            before, after = before[start:], after[start:]  # A long text is shown where it first differs.
        field = f" {_short(change.field)}" if change.field else ""
        out.print(f"  {_short(change.source)}{field}: {_short(before)} -> {_short(after)}")
    if len(changes) > _CHANGES_SHOWN:
        out.print(f"  and {len(changes) - _CHANGES_SHOWN:,} more values; --json lists them all.")
    failed = ", ".join(verdict.name for verdict in comparison.verdicts if not verdict.passed)
    out.print("\nAccepted." if comparison.accepted else f"\nRefused, on: {failed}.")
