"""`pagemill generations`, `prune-replies` and `retire`."""

import json
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from pagemill.errors import UsageError
from pagemill.text import counted

from .options import JsonOption, ProjectOption, open_project, out

app = typer.Typer()
_Names = Annotated[list[str] | None, typer.Argument(help="All of them, if none is named.")]


@app.command()
def generations(
    datasets: _Names = None,
    restore: Annotated[int | None, typer.Option(metavar="N", help="Make generation N the current one again.")] = None,
    prune: Annotated[list[int] | None, typer.Option(metavar="N", help="Delete generation N for good.")] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """List, restore or delete earlier tables.

    A change of schema, prompt or model keeps the tables from before it as a numbered generation.
    """
    from pagemill.stages.definition import current_definition, pending_change
    from pagemill.store import generations as kept

    loaded = open_project(project)
    names = datasets or list(loaded.settings.datasets)
    if (restore is not None or prune) and len(names) != 1:
        raise UsageError("Name the one dataset to restore or prune.")
    if restore is not None:
        current_definition(loaded, names[0])  # It upgrades an earlier format.
        kept.restore(loaded, names[0], restore)
        if change := pending_change(loaded, names[0]):
            out.print(
                f"Restored. Put {', '.join(change.keys)} back in the project file too, or the next run moves on again."
            )
    for number in prune or ():
        kept.prune(loaded, names[0], number)
    listed = {name: kept.listing(loaded, name) for name in names}
    if as_json:
        return print(json.dumps(listed, indent=2))
    for name, found in listed.items():
        out.print(f"{name}:" if found else f"{name}: no earlier generation")
        for one in found:
            tables = ", ".join(f"{name}.{table}_g{one['generation']}" for table in one["partitions"])
            size = counted(max(one["partitions"].values(), default=0), "partition")
            out.print(f"  {one['generation']}: another {', '.join(one['differs_in'])}; {size} in {tables}")


@app.command()
def prune_replies(
    servers: _Names = None,
    older_than_days: Annotated[float, typer.Option(min=0, help="Keep the replies used since then.")] = 30,
    project: ProjectOption = None,
) -> None:
    """Delete stored replies. Tables keep their rows; a page that is crawled again then costs a request."""
    from pagemill.gateway.lease import prune_replies as prune

    loaded = open_project(project)
    for name in servers or [name for name, server in loaded.settings.servers.items() if not server.gateway]:
        out.print(f"{name}: deleted {prune(loaded.server(name), older_than_days * 86400):,} of its stored replies.")


@app.command()
def retire(
    datasets: _Names = None,
    older_than_days: Annotated[int, typer.Option(min=0, help="Since they were planned; 0 takes today's too.")] = 30,
    project: ProjectOption = None,
) -> None:
    """Take old, finished partitions out of the UI.

    That keeps the UI quick. Their rows stay, and `pagemill run` still redoes them when asked.
    """
    from ...assets.names import Names
    from ..home import open_instance
    from ..partitions import retire_partitions

    loaded = open_project(project)
    before = f"{datetime.now(UTC) - timedelta(days=older_than_days - 1):%Y-%m-%d}"
    with open_instance(loaded) as instance:
        for name in dict.fromkeys(map(loaded.origin, datasets or loaded.settings.datasets)):
            retired = retire_partitions(instance, Names(loaded, name), before)
            out.print(f"{name}: retired {counted(len(retired), 'partition')}.")
