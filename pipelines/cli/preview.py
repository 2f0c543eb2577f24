"""`pagemill preview`."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from pagemill.text import counted, duration, printable_json

from .options import DatasetArgument, JsonOption, ProjectOption, open_project, out

app = typer.Typer()
_SHOWN_CHARACTERS = 1500


@app.command()
def preview(
    dataset: DatasetArgument,
    sample: Annotated[int, typer.Option(min=1, max=10_000, help="How many items to draw.")] = 5,
    seed: Annotated[int, typer.Option(help="Another seed draws another sample.")] = 0,
    full: Annotated[bool, typer.Option("--full", help="Show long texts whole.")] = False,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Try a dataset on a random sample.

    It shows the Markdown, the exact messages and the record of each item, and projects the hours for all.
    It writes no table and stores no reply.
    """
    from pagemill.capacity.preview import preview as make_preview
    from pagemill.stages.preflight import preflight

    loaded = open_project(project)
    preflight(loaded, dataset)
    found = make_preview(loaded, dataset, sample, seed)
    if as_json:
        return print(printable_json(asdict(found), indent=2))
    for item in found.items:
        _show(item, None if full else _SHOWN_CHARACTERS)
    out.print(f"\nThis is {len(found.items):,} of {counted(found.total_items, 'item')}.")
    if found.shortened_share is not None:
        out.print(f"{found.shortened_share:.0%} of them were shortened to fit the model.")
    if found.projected_hours is not None:
        out.print(f"All of it would take about {duration(3600 * found.projected_hours)}, from {found.basis}.")
    if loaded.dataset(dataset).templates:
        from pagemill.capacity.savings import savings_in_words

        out.print(savings_in_words(loaded, dataset))


def _show(item: dict[str, Any], limit: int | None) -> None:
    from pagemill.store.display import cell_text

    page = f", page {item['page']}" if item["page"] else ""
    out.print(
        cell_text(
            f"\n=== {item['url'] or item['source']}{page}: {item['status']}"
            + (f" ({item['error']})" if item["error"] else "")
        )
    )
    sections = [("Markdown", item.get("markdown"))]
    sections += [(f"message: {message['role']}", message["content"]) for message in item.get("messages", ())]
    sections += [("record", item["record"])] if item.get("record") is not None else [("reply", item.get("output"))]
    for title, value in sections:
        if text := cell_text(value):
            rest = (
                f"\n… {len(text) - limit:,} more characters (--full shows them)" if limit and len(text) > limit else ""
            )
            out.print(f"--- {title}\n{text[:limit]}{rest}")
