"""OCR of files named on the command line."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pagemill.blob import Blob
from pagemill.convert.kinds import Body, Kind
from pagemill.convert.ocr.annotate import annotate
from pagemill.convert.ocr.backend import PageJob
from pagemill.convert.ocr.registry import check_ocr
from pagemill.convert.page_text import PageText
from pagemill.convert.settings import TESSERACT, ScanSettings
from pagemill.decoding import encodable
from pagemill.errors import ItemError, UsageError
from pagemill.gateway.engines.settings import Server
from pagemill.gateway.lease import lease
from pagemill.pipeline.ocr_output import SUFFIXES, Results, distinct_stems, formatted
from pagemill.pipeline.pipeline import Pipeline
from pagemill.pipeline.scratch import Scratch
from pagemill.pipeline.servers import LeasedServers
from pagemill.project.dataset import DatasetSettings
from pagemill.sources.describing import local_file
from pagemill.sources.media import KINDS, Container, told_type
from pagemill.sources.model import Span
from pagemill.sources.reading import read_span
from pagemill.sources.source import Source
from pagemill.sources.splitting import container_in
from pagemill.status import Status
from pagemill.workers import shared_workers

Scans = dict[str, Body | ItemError]  # by the name that is shown
_SCAN_SUFFIXES = {".pdf", ".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".gif", ".bmp", ".jp2", ".heic", ".heif"}


def find_files(paths: list[Path]) -> list[Path]:
    """A folder stands for the scans and PDFs in it."""
    files = []
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist: name an image, a PDF or a folder of them.")
        if not (path.is_file() or path.is_dir()):
            raise UsageError(f"{path} is a pipe or a device: save it as a file, and name that.")
        inside = (file for file in sorted(path.rglob("*")) if file.suffix.lower() in _SCAN_SUFFIXES)
        found = [file for file in inside if file.is_file() and file.name[0] != "."] if path.is_dir() else [path]
        if not found:
            raise UsageError(f"{path} holds no image or PDF: name a folder that does.")
        files += found
    return files


def _scans_in(file: Path, dataset: DatasetSettings, scratch: Scratch, state_dir: Path) -> Scans:
    """The file itself, or the members of a ZIP or the attachments of an e-mail."""
    source = Source(local_file(str(file), str(file)), Path(), dataset, state_dir)
    try:
        codec, head = source.head()
        if container_in(source, codec, head) not in (Container.ZIP, Container.MAIL):
            if KINDS.get(told_type(head, None, file.read_bytes) or "") is Kind.OFFICE:
                raise ItemError("it is an Office file, which needs no OCR; `pagemill preview` shows its text")
            return {str(file): Body(Blob.of(file), Kind.IMAGE, str(file))}  # A PDF is told by its bytes.
    except ItemError as error:
        return {str(file): error}
    scans: Scans = {}
    for capture in scratch.keep(read_span(source, Span(source.file))):
        name = f"{file}{capture.source.removeprefix(encodable(source.location))}"
        name += "" if capture.offset is None else f"#{capture.offset}"
        if capture.status is not Status.SKIPPED:
            scans[name] = scratch.by_id.get(capture.id) or ItemError((capture.error or "").partition(": ")[2])
    return scans or {str(file): ItemError("the file holds no image or PDF")}


@contextmanager
def opened(files: list[Path], dataset: DatasetSettings) -> Iterator[Scans]:
    with tempfile.TemporaryDirectory(prefix="pagemill-") as folder:
        scratch = Scratch(Path(folder))
        yield {name: scan for file in files for name, scan in _scans_in(file, dataset, scratch, Path(folder)).items()}


async def read_files(scans: Scans, dataset: DatasetSettings, server: Callable[[str], Server]) -> Results:
    if dataset.ocr_server:
        server(dataset.ocr_server)
    if dataset.ocr != TESSERACT:
        check_ocr(dataset)  # before a model is loaded for nothing
    bodies = {name: scan for name, scan in scans.items() if isinstance(scan, Body)}
    pages = await Pipeline(dataset, Path(), LeasedServers(lambda name: lease(server(name)))).read(bodies)
    return [(name, pages.get(name) or [PageText(1, Status.UNREADABLE, str(scan))]) for name, scan in scans.items()]


def is_folder(out: Path) -> bool:
    return out.is_dir() or not (out.suffix or out.exists())


def save(results: Results, form: str, out: Path) -> None:
    """Into one file, or into a folder with a file for each input."""
    if not is_folder(out):
        return _save(results, form, out)
    for stem, result in zip(distinct_stems([Path(name) for name, _ in results]), results, strict=True):
        _save([result], form, out / f"{stem}{SUFFIXES[form]}")


def _save(results: Results, form: str, file: Path) -> None:
    """Where no page could be read there is no file, for an empty one would pass for a blank page."""
    if form == "json" or not all(page.failed for _, pages in results for page in pages):
        _write(file, formatted(results, form).encode(errors="replace"))


def save_pictures(results: Results, scans: Scans, settings: ScanSettings, folder: Path) -> Iterator[Path | ItemError]:
    """A picture of the blocks of each page that was read."""
    stems = distinct_stems([Path(name) for name, _ in results])
    wanted = {
        folder / f"{stem}.{page.page}.blocks.png": (PageJob(scan.blob, page.page, settings.for_worker()), page)
        for stem, (name, pages) in zip(stems, results, strict=True)
        for page in pages
        if not page.failed and isinstance(scan := scans[name], Body)
    }
    pictures = shared_workers().map(annotate, wanted.values(), settings.page_timeout_s)
    for path, picture in zip(wanted, pictures, strict=True):
        if isinstance(picture, ItemError):
            yield ItemError(f"{path} could not be drawn: {picture}.")
        else:
            _write(path, picture)
            yield path


def _write(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise UsageError(f"{path} cannot be written ({error.strerror}): choose another place with --out.") from error
