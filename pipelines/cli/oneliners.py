"""`pagemill extract` and `pagemill ask`: files in, answers out, with no project file."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from pagemill.errors import UsageError
from pagemill.status import Status
from pagemill.text import printable_json

from .options import JsonOption, err, out

app = typer.Typer()
_Model = Annotated[str | None, typer.Option(help="A Hugging Face name or a folder. The default suits this machine.")]
_Url = Annotated[
    str | None, typer.Option(help="A running OpenAI-compatible server. Its key is read from PAGEMILL_API_KEY.")
]
_Engine = Annotated[str | None, typer.Option(help="auto, vllm or embedded.")]


def _server(
    task: Literal["extract", "answer"], model: str | None, url: str | None, engine: str | None
) -> dict[str, Any]:
    from pagemill.gateway.engines.defaults import default_model

    if url and not model:
        raise UsageError("--url needs --model, the name that the server answers to.")
    if not model:
        model, reason = default_model(task)
        err.print(reason)
    given = {"model": model, "url": url, "engine": engine, "api_key": url and os.environ.get("PAGEMILL_API_KEY")}
    return {key: value for key, value in given.items() if value}


def _schema(schema: str | None, fields: str | None) -> Any:
    from pagemill.project.loader import read_schema

    if bool(schema) == bool(fields):
        raise UsageError("Give either --schema FILE, or --fields such as name,price:number.")
    if schema:
        return read_schema(schema, Path())
    pairs = (field.partition(":") for field in (fields or "").split(",") if field.strip())
    properties = {name.strip(): {"type": kind.strip() or "string"} for name, _, kind in pairs}
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


@app.command()
def extract(
    files: Annotated[list[str], typer.Argument(help="Pages, archives, PDFs or scans: files, folders or globs.")],
    schema: Annotated[str | None, typer.Option(help="A JSON Schema: a file, or JSON text.")] = None,
    fields: Annotated[
        str | None, typer.Option(help="In place of a schema: name,price:number,in_stock:boolean.")
    ] = None,
    instruction: str | None = None,
    model: _Model = None,
    url: _Url = None,
    engine: _Engine = None,
) -> None:
    """Extract a record from each page, and print one line of JSON for each."""
    from pagemill.stages.oneoff import run_once
    from pagemill.tasks.schema.reply import parse_reply

    dataset = {"source": files, "schema": _schema(schema, fields), "instruction": instruction}
    statuses = set()
    for row, _ in run_once(dataset, _server("extract", model, url, engine)):
        record = parse_reply(row.output or "", False) if row.status == Status.VALID else None
        line = {name: getattr(row, name) for name in ("source", "url", "status", "error")} | {"record": record}
        print(printable_json(line), flush=True)
        statuses.add(row.status)
    raise typer.Exit(0 if statuses - {Status.SKIPPED} == {Status.VALID} else 1)


@app.command()
def ask(
    image: Annotated[str, typer.Argument(help="An image or a PDF. Each page of a PDF is asked.")],
    questions: Annotated[list[str], typer.Argument(metavar="QUESTION...")],
    model: _Model = None,
    url: _Url = None,
    engine: _Engine = None,
    as_json: JsonOption = False,
) -> None:
    """Ask about a page, and print the answer."""
    from pagemill.stages.oneoff import run_once
    from pagemill.store.display import cell_text

    rows = list(
        run_once({"task": "answer", "source": image, "questions": questions}, _server("answer", model, url, engine))
    )
    for row, capture in rows:
        answer = row.output if row.status == Status.VALID else None
        if as_json:
            shown = {"source": row.source, "page": row.page, "question": capture.question}
            shown |= {"status": row.status, "error": row.error, "confidence": row.confidence}
            print(printable_json(shown | {"answer": answer}))
        elif answer is None:
            err.print(f"{row.source}: {row.status}: {row.error}")
        else:
            place = f"page {row.page}: " if row.page and len(rows) > len(questions) else ""
            out.print(place + cell_text(answer))
    raise typer.Exit(0 if rows and all(row.status == Status.VALID for row, _ in rows) else 1)
