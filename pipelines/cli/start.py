"""`pagemill demo` and `pagemill init`."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pagemill.errors import UsageError

from .options import ProjectOption, open_project, out

if TYPE_CHECKING:
    import duckdb

app = typer.Typer()
_DEMO_QUERIES = {
    "products": "SELECT name, brand, sku, price, currency FROM products.records ORDER BY name",
    "invoice": "SELECT question, answer, round(confidence, 2) AS confidence FROM invoice.records",
    "scans": "SELECT parse_filename(source) AS file, page, markdown FROM scans.markdown",
}
_EVIDENCE_QUERY = """
    SELECT parse_filename(e.source), field, value, confidence, markdown, start, "end"
    FROM products.evidence e JOIN products.markdown USING (id) WHERE quote IS NOT NULL
    ORDER BY field = 'price' DESC, quote <> value DESC, confidence DESC LIMIT 1
"""
_MARGIN = 40
_NEXT_STEPS = {
    "To query the tables": ["sql", "FROM products.evidence"],
    "To check and correct the values in a browser": ["review", "products", "--open"],
}


@app.command()
def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="A new or empty folder.")] = Path("pagemill-demo"),
) -> None:
    """Run a small project on real models.

    It copies six pages, two questions and a scan to DIR, runs them, and shows the rows and a value's evidence.
    """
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
    if "products" in names:
        with connect(project, ["products"]) as connection:
            out.print(_one_value_with_its_evidence(connection))
    program = "pagemill" if shutil.which("pagemill") else str(Path(sys.executable).with_name("pagemill"))
    for purpose, words in _NEXT_STEPS.items():
        out.print(f"{purpose}:\n  {shlex.join([program, *words, '--project', str(folder)])}")
    raise typer.Exit(0 if passed else 1)


def _one_value_with_its_evidence(connection: "duckdb.DuckDBPyConnection") -> str:
    found = connection.sql(_EVIDENCE_QUERY).fetchall()
    if not found:
        return "The model gave no value that stands in its page."
    file, field, value, confidence, markdown, start, end = found[0]
    before, after = markdown[:start].rpartition("\n")[2][-_MARGIN:], markdown[end:].partition("\n")[0][:_MARGIN]
    return (
        f"Each value has its evidence. In {file}, {field} is {value}, with confidence {confidence:.2f}:\n"
        f"  {before}{markdown[start:end]}{after}\n  {' ' * len(before)}{'^' * (end - start)}\n"
    )


@app.command()
def init(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="The default is the current folder.")] = None,
    project: ProjectOption = None,
) -> None:
    """Start a project.

    It writes a commented pagemill.yaml, the JSON Schema by which editors complete it, and an empty pages/.
    """
    from pagemill.project.starter import write_starter

    folder = folder or project or Path()
    file = write_starter(folder.parent if folder.suffix.lower() in (".yaml", ".yml") else folder)
    out.print(f"Wrote {file}. Put your files in {file.parent / 'pages'} and edit its `schema`.")
    out.print("Then, in that folder, `pagemill preview pages` tries a few and `pagemill run` does them all.")
