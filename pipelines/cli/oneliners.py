"""`pagemill extract` and `pagemill ask`: files in, answers out, with no project file."""

import sys
from typing import Annotated, Any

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


def _common(model: str | None, url: str | None, engine: str | None) -> dict[str, Any]:
    if url and not model:
        raise UsageError("--url needs --model, the name that the server answers to.")
    # A bar would tear the lines that are printed to the same terminal.
    return {"model": model, "url": url, "engine": engine, "progress": False if sys.stdout.isatty() else None}


def _schema(schema: str | None, fields: str | None) -> Any:
    if bool(schema) == bool(fields):
        raise UsageError("Give either --schema FILE, or --fields such as name,price:number.")
    if schema:
        return schema
    pairs = (field.partition(":") for field in (fields or "").split(",") if field.strip())
    properties = {name.strip(): {"type": kind.strip() or "string"} for name, _, kind in pairs}
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


@app.command()
def extract(
    files: Annotated[list[str], typer.Argument(help="Pages, archives, PDFs or scans: files, folders or globs.")],
    schema: Annotated[
        str | None, typer.Option(help="A JSON Schema as a file or as text, or models.py:Invoice.")
    ] = None,
    fields: Annotated[
        str | None, typer.Option(help="In place of a schema: name,price:number,in_stock:boolean.")
    ] = None,
    instruction: Annotated[str | None, typer.Option(help="What to extract, in a sentence.")] = None,
    shown: Annotated[
        str | None, typer.Option("--input", help="What the model is shown of a PDF or scan: text, image or both.")
    ] = None,
    ocr: Annotated[str | None, typer.Option(help="The reader of scans: tesseract or rapidocr.")] = None,
    model: _Model = None,
    url: _Url = None,
    engine: _Engine = None,
) -> None:
    """Extract records from files, with no project.

    It prints a line of JSON for each item, with `source`, `url`, `status`, `error` and `record`, and
    `input_truncated` where a page lost its end. It stops the model when it ends, and exits with 1 if an item failed.
    """
    from pagemill import api
    from pagemill.steps.classes import plain

    statuses = set()
    keys: dict[str, Any] = {"instruction": instruction, "input": shown, "ocr": ocr} | _common(model, url, engine)
    for item in api.extract(files, _schema(schema, fields), **keys):
        line = {name: getattr(item, name) for name in ("id", "source", "url", "status", "error")}
        line |= {"input_truncated": True} if item.input_truncated else {}
        print(printable_json(line | {"record": plain(item.record)}), flush=True)
        statuses.add(item.status)
    raise typer.Exit(0 if statuses - {Status.SKIPPED} == {Status.VALID} else 1)


@app.command()
def ask(
    image: Annotated[str, typer.Argument(help="An image or a PDF. Each page of a PDF is asked.")],
    questions: Annotated[list[str], typer.Argument(metavar="QUESTION...", help="Each in quotes.")],
    model: _Model = None,
    url: _Url = None,
    engine: _Engine = None,
    as_json: JsonOption = False,
) -> None:
    """Ask about a scan or PDF, with no project.

    It prints each answer, and with --json its confidence too. It exits with 1 if a question failed.
    """
    from pagemill import api
    from pagemill.store.display import cell_text

    items = list(api.ask(image, questions, **_common(model, url, engine)))
    for item in items:
        if as_json:
            shown = {name: getattr(item, name) for name in ("source", "page", "question", "status", "error")}
            print(printable_json(shown | {key: item.record and item.record[key] for key in ("confidence", "answer")}))
        elif item.record is None:
            err.print(f"{item.source}: {item.status}: {item.error}")
        else:
            place = f"page {item.page}: " if item.page and len(items) > len(questions) else ""
            out.print(place + cell_text(item.record.answer))
    raise typer.Exit(0 if items and all(item.status == Status.VALID for item in items) else 1)
