"""`pagemill ocr`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pagemill.errors import UsageError
from pagemill.text import printable

from .options import ProjectOption, err, open_project

if TYPE_CHECKING:
    from pagemill.pipeline.ocr_output import Results

app = typer.Typer()


class Format(StrEnum):
    MARKDOWN = "markdown"
    TEXT = "text"
    JSON = "json"


class Mode(StrEnum):
    BLOCK = "block"
    PAGE = "page"
    MARKDOWN = "markdown"


class Reader(StrEnum):
    TESSERACT = "tesseract"
    RAPIDOCR = "rapidocr"


@app.command()
def ocr(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Images, PDFs, folders, ZIPs or e-mails.")],
    form: Annotated[
        Format | None,
        typer.Option("--format", case_sensitive=False, help="JSON has the blocks. Default as --out ends, or markdown."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A file to write, or a folder for one file for each input.")] = None,
    annotate: Annotated[
        bool, typer.Option("--annotate", help="Also save NAME.PAGE.blocks.png, with the blocks.")
    ] = False,
    languages: Annotated[list[str] | None, typer.Option(help="Tesseract's codes, such as deu+eng.")] = None,
    password: Annotated[str | None, typer.Option(envvar="PAGEMILL_PDF_PASSWORD", help="For a locked PDF.")] = None,
    force_ocr: Annotated[bool, typer.Option("--force-ocr", help="Ignore the text layer of a PDF.")] = False,
    reader: Annotated[Reader, typer.Option("--ocr", help="The reader on this machine.")] = Reader.TESSERACT,
    server: Annotated[str | None, typer.Option(help="A server of the project, to read in its place.")] = None,
    mode: Annotated[Mode, typer.Option(help="Surya by block or page, or markdown for any vision model.")] = Mode.BLOCK,
    prompt: Annotated[str | None, typer.Option(help="What the model is asked, with --mode markdown.")] = None,
    project: ProjectOption = None,
) -> None:
    """Print the text of scans and PDFs.

    It needs a project only for --server, and exits with 1 if a page failed. An input of which no page was read
    gets no file, except as JSON.
    """
    import asyncio

    from pagemill.pipeline.ocr_files import find_files, is_folder, opened, read_files, save, save_pictures
    from pagemill.pipeline.ocr_output import form_of, formatted
    from pagemill.project.dataset import DatasetSettings

    found, form = find_files(files), form or Format(form_of(out))
    if out and out.resolve() in {file.resolve() for file in found}:
        raise UsageError(f"--out would overwrite the input {out}: choose another name.")
    if (mode is Mode.MARKDOWN and not server) or (prompt is not None and mode is not Mode.MARKDOWN):
        raise UsageError("--prompt needs --mode markdown, and that needs --server, naming a vision model's server.")
    if server and reader is not Reader.TESSERACT:
        raise UsageError("Give either --ocr or --server.")
    settings = DatasetSettings.model_validate(
        {
            "task": "ocr",
            "source": list(map(str, found)),
            "ocr": server or reader.value,
            "ocr_is_server": bool(server),
            "languages": [codes for codes in languages or [] if codes.strip("+, ")] or ["eng"],
            "pdf_password": password,
            "text_layer": "never" if force_ocr else "auto",
            "ocr_mode": mode.value,
            "ocr_prompt": prompt,
        }
    )
    scans = context.with_resource(opened(found, settings))
    results = asyncio.run(read_files(scans, settings, lambda name: open_project(project).server(name)))
    if out:
        save(results, form, out)
    else:
        text = formatted(results, form)
        sys.stdout.buffer.write((printable(text) if sys.stdout.isatty() else text).encode(errors="replace"))
        sys.stdout.flush()
    failed = _report(results)
    if annotate:
        for picture in save_pictures(
            results, scans, settings, (out if is_folder(out) else out.parent) if out else Path()
        ):
            err.print(f"Wrote {picture}" if isinstance(picture, Path) else str(picture))
            failed |= not isinstance(picture, Path)
    if failed:
        raise typer.Exit(1)


def _report(results: "Results") -> bool:
    """Names each page that failed, is empty or is in doubt, and says whether any failed."""
    for name, pages in results:
        for page in pages:
            if note := page.error or (page.flags and f"flagged {', '.join(page.flags)}"):
                err.print(f"{name}, page {page.page}: {note}.")
    return any(page.failed for _, pages in results for page in pages)
