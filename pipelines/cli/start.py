"""`pagemill demo` and `pagemill init`."""

from pathlib import Path
from typing import Annotated

import typer

from pagemill.errors import UsageError

from .options import ProjectOption, open_project, out

app = typer.Typer()
_DEMO_QUERIES = {
    "products": "SELECT name, brand, sku, price, currency FROM products.records ORDER BY name",
    "invoice": "SELECT question, answer, round(confidence, 2) AS confidence FROM invoice.records",
    "scans": "SELECT parse_filename(source) AS file, page, markdown FROM scans.markdown",
}


@app.command()
def demo(folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path("pagemill-demo")) -> None:
    """Copy a small project to DIR, run it on a real model and show the rows."""
    from pagemill.convert.ocr.registry import check_ocr
    from pagemill.gateway.engines.defaults import default_model
    from pagemill.gateway.lease import stop_gateway
    from pagemill.project.starter import write_demo
    from pagemill.stages.request import RunRequest
    from pagemill.stages.views import connect

    from .run import run_and_summarize
    from .sql import print_table

    project = open_project(write_demo(folder))
    out.print(f"The demo project is in {project.root}.\n{default_model('extract')[1]}")
    names = [name for name in _DEMO_QUERIES if name in project.settings.datasets]
    try:
        if "scans" in names:
            check_ocr(project.dataset("scans"))
    except UsageError as error:
        out.print(f"The scan is left out. {error}")
        names.remove("scans")
    passed = True
    for name in names:
        try:
            passed &= run_and_summarize(project, RunRequest([name]))
        finally:
            for server in project.dataset(name).servers:
                stop_gateway(project.server(server))
        with connect(project, [name]) as connection:
            rows = connection.sql(_DEMO_QUERIES[name])
            print_table(rows.columns, rows.fetchall())
    out.print(f'Next: cd {folder}, then `pagemill sql "SELECT * FROM products.records"` or `pagemill ui`.')
    raise typer.Exit(0 if passed else 1)


@app.command()
def init(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="The default is the current folder.")] = None,
    project: ProjectOption = None,
) -> None:
    """Write a commented project file."""
    from pagemill.project.starter import write_starter

    folder = folder or project or Path()
    file = write_starter(folder.parent if folder.suffix.lower() in (".yaml", ".yml") else folder)
    out.print(f"Wrote {file}. Put your pages in {file.parent / 'pages'}, edit the schema, then `pagemill run`.")
