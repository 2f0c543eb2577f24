"""`pagemill cost`."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table

from .options import JsonOption, ProjectOption, open_project, out

app = typer.Typer()
Figure = float | None


@app.command()
def cost(
    context: typer.Context,
    dataset: Annotated[str | None, typer.Argument(help="Take the capacity and backlog from its report.")] = None,
    bench: Annotated[Path | None, typer.Option(help="Take the capacity from this bench file.")] = None,
    items_per_hour: Annotated[Figure, typer.Option(help="The capacity, in valid items.")] = None,
    hardware_usd: Annotated[Figure, typer.Option(help="The price of the machine. Default 5000.")] = None,
    active_kw: Annotated[Figure, typer.Option(help="Its power at work. Default 0.7.")] = None,
    idle_kw: Annotated[Figure, typer.Option(help="Its power at rest. Default 0.1.")] = None,
    demand: Annotated[Figure, typer.Option(help="The share of capacity sold, up to 1. Default 1.")] = None,
    pages_per_item: Annotated[Figure, typer.Option(help="For the cost of 1,000 pages. Default 1.")] = None,
    backlog: Annotated[int | None, typer.Option(help="Show the time and cost of this many items.")] = None,
    price_per_1000: Annotated[
        Figure, typer.Option("--price-per-1000", "--price", help="Show the break-even against this price in USD.")
    ] = None,
    price_per_1000_pages: Annotated[
        Figure, typer.Option("--price-per-1000-pages", help="The same, for a price by the page.")
    ] = None,
    years: Annotated[Figure, typer.Option(help="The life of the hardware. Default 3.")] = None,
    upkeep_share: Annotated[Figure, typer.Option(help="Yearly upkeep, as a share of its price. Default 0.05.")] = None,
    hours_per_month: Annotated[Figure, typer.Option(help="The hours that it runs. Default 720.")] = None,
    pue: Annotated[Figure, typer.Option(help="The factor on power for cooling and losses. Default 1.3.")] = None,
    usd_per_kwh: Annotated[Figure, typer.Option(help="The price of power. Default 0.1.")] = None,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Say what 1,000 items cost on your hardware.

    Flags come first, then --bench, then `cost` in the project file, then the dataset's report.
    With flags alone it needs no project.
    """
    from pagemill.capacity.figures import gather_figures
    from pagemill.report.cost import estimate

    opened = open_project(project) if dataset or project or any(Path().glob("pagemill.y*ml")) else None
    result = estimate(gather_figures(context.params, opened, dataset, bench))
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        _show(result)


def _number(amount: float) -> str:
    """Two decimals, or as many as show four digits of a small amount."""
    return f"{amount:,.{3 - math.floor(math.log10(amount)) if 0 < amount < 10 else 2}f}"


def _usd(amount: float) -> str:
    return f"${_number(amount)}"


def _show(result: dict[str, Any]) -> None:
    out.print(
        f"{_usd(result['usd_per_1000'])} per 1,000 items and {_usd(result['usd_per_1000_pages'])} per 1,000 pages, "
        f"with {100 * result['demand']:g}% of {result['items_per_hour']:,.0f} items an hour sold.\n"
        f"An hour costs {_usd(result['usd_per_hour'])}: {_usd(result['hardware_usd_per_hour'])} of hardware and "
        f"{_usd(result['power_usd_per_hour'])} of power."
    )
    table = Table(box=None)
    for heading in ("demand", "items a month", "an hour", "1,000 items", "1,000 pages"):
        table.add_column(heading, justify="right")
    for level in result["by_demand"]:
        prices = (_usd(level[key]) for key in ("usd_per_hour", "usd_per_1000", "usd_per_1000_pages"))
        table.add_row(f"{100 * level['demand']:g}%", f"{level['items_per_month']:,.0f}", *prices)
    out.print(table)
    if backlog := result["backlog"]:
        hours = _number(backlog["hours"])
        out.print(f"{backlog['items']:,} items take {hours} hours and cost {_usd(backlog['usd'])}.")
    if even := result["break_even"]:
        by_page = result["figures"]["price_per_1000_pages"]
        price = f"{_usd(by_page)} per 1,000 pages" if by_page else f"{_usd(even['price_per_1000'])} per 1,000"
        if even["demand"] is None:
            out.print(f"It never breaks even: {price} is cheaper even at full demand.")
        else:
            sold = f"{even['demand']:.2%} demand, or {even['items_per_month']:,.0f} items a month"
            out.print(f"It breaks even with {price} at {sold}.")
    if guesses := [f"--{name.replace('_', '-')} {result['figures'][name]:g}" for name in result["assumed"]]:
        out.print(f"This assumes {', '.join(guesses)}; give your machine's own figures.")
