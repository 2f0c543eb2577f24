"""`pagemill bench`, `compare` and `tune`."""

import dataclasses
import json
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pagemill.errors import UsageError

from .options import JsonOption, ProjectOption, err, open_project, out

if TYPE_CHECKING:
    from pagemill.capacity.benchfile import Speed
    from pagemill.capacity.gate import Comparison

app = typer.Typer()
_CHANGES_SHOWN = 50
_MOST_IN_FLIGHT = 4096
_VALUE_CHARACTERS = 100
_Dataset = Annotated[str, typer.Argument(help="A dataset of the project. It need not have run.")]
_Server = Annotated[str | None, typer.Option(help="An entry of `servers`. Default the dataset's own.")]


def _speed_line(speed: "Speed") -> str:
    running = "" if speed.peak_running is None else f", peak running {speed.peak_running}"
    return (
        f"{speed.valid_per_s:.2f} valid items/s, latency p50 {speed.latency.p50_s:.2f} s and "
        f"p95 {speed.latency.p95_s:.2f} s, {speed.slots} slots {speed.slots_busy:.1%} busy{running}"
    )


def _check_writable(file: Path | None) -> None:
    """Before the bench, so that its minutes are not lost."""
    if file and file.is_dir():
        raise UsageError(f"{file} is a folder; name a file with --out.")
    folder = next(parent for parent in file.absolute().parents if parent.exists()) if file else Path.cwd()
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise UsageError(f"No file can be written in {folder}; name another place with --out.")


@app.command()
def bench(
    dataset: _Dataset,
    server: _Server = None,
    items: Annotated[int, typer.Option(min=1, help="The size of the sample: at least 5 for each slot.")] = 400,
    out_file: Annotated[
        Path | None, typer.Option("--out", help="Where to save. Default bench-DATASET-SERVER-TIME.json.")
    ] = None,
    project: ProjectOption = None,
) -> None:
    """Measure a server's speed on a fixed sample.

    The result is saved as JSON, for `compare` and `cost`. No table is written.
    """
    from pagemill.capacity.bench import run_bench
    from pagemill.store.files import write_whole

    _check_writable(out_file)
    result = run_bench(open_project(project), dataset, server, items)
    statuses = ", ".join(f"{count:,} {status}" for status, count in result.statuses.items())
    out.print(
        f"{dataset} on {result.server}: {statuses}, in a window of {result.window_s:.1f} s\n{_speed_line(result)}"
    )
    if result.peak_gpu_memory_bytes is not None:
        out.print(f"Peak GPU memory {result.peak_gpu_memory_bytes / 2**30:.1f} GiB")
    if result.joules_per_item is not None:
        out.print(f"GPU energy {result.joules_per_item:.1f} J an item")
    for note in result.notes:
        out.print(note)
    path = out_file or Path(f"bench-{dataset}-{result.server}-{time.strftime('%Y%m%d-%H%M%S')}.json")
    write_whole(path, json.dumps(result.model_dump(mode="json"), indent=2).encode())
    out.print(f"Saved {path}")


@app.command()
def tune(
    dataset: _Dataset,
    server: _Server = None,
    values: Annotated[
        str | None, typer.Option(help="To try, such as 8,16,32. Default from 4 to past the knee, up to 128.")
    ] = None,
    items: Annotated[int | None, typer.Option(min=1, help="Items for each value. Default 8 a slot.")] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Find the best `max_in_flight` for a server.

    It recommends the knee: the least value within 8% of the best rate. The project file is not changed.
    """
    from pagemill.capacity.tune import run_tune

    words = (values or "").replace(",", " ").split()
    if not all(word.isdecimal() and 0 < int(word) <= _MOST_IN_FLIGHT for word in words):
        raise UsageError(f"Give --values as whole numbers from 1 to {_MOST_IN_FLIGHT}, such as 8,16,32.")

    def show(value: int, speed: "Speed") -> None:
        (err if as_json else out).print(f"{value:>4} in flight: {_speed_line(speed)}")

    sweep = run_tune(open_project(project), dataset, server, [int(word) for word in words], items, show)
    if as_json:
        points = [{"max_in_flight": value} | speed.model_dump() for value, speed in sweep.speeds.items()]
        result = {"server": sweep.server, "recommended": sweep.knee, "points": points, "notes": sweep.notes}
        print(json.dumps(result, indent=2))
    else:
        out.print("\n".join([*sweep.notes, f"Recommended for `{sweep.server}`: max_in_flight: {sweep.knee}"]))


@app.command()
def compare(
    control: Annotated[Path, typer.Argument(help="The bench file of the server in use.")],
    candidate: Annotated[Path, typer.Argument(help="The bench file of the server that would replace it.")],
    min_speedup: Annotated[float, typer.Option(min=0, help="The least ratio of valid items a second.")] = 1.05,
    max_divergence: Annotated[
        float, typer.Option(min=0, max=1, help="How far it may differ from the control.")
    ] = 0.005,
    concurrency_tolerance: Annotated[
        float, typer.Option(min=0, max=1, help="The same, between alone and under load.")
    ] = 0.05,
    as_json: JsonOption = False,
) -> None:
    """Say whether a new server is faster and as good.

    It reads two files of `pagemill bench`, and exits with 0 to accept the candidate or 1 to refuse it.
    """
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
    """As JSON, so that a model's control characters and half emoji never reach the terminal."""
    text = json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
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
