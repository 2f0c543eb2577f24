"""OCR of files named on the command line."""

from collections.abc import Callable, Iterator
from pathlib import Path

from pagemill.blob import Blob
from pagemill.convert.kinds import Body, Kind
from pagemill.convert.ocr.annotate import annotate
from pagemill.convert.ocr.backend import PageJob
from pagemill.convert.ocr.registry import check_ocr
from pagemill.convert.settings import ScanSettings
from pagemill.errors import ItemError, UsageError
from pagemill.gateway.engines.settings import Server
from pagemill.gateway.lease import lease
from pagemill.pipeline.ocr_output import SUFFIXES, Results, distinct_stems, formatted
from pagemill.pipeline.pipeline import Pipeline
from pagemill.pipeline.servers import LeasedServers
from pagemill.project.dataset import DatasetSettings
from pagemill.workers import shared_workers

_SCAN_SUFFIXES = {".pdf", ".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".gif", ".bmp", ".jp2"}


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


async def read_files(files: list[Path], dataset: DatasetSettings, server: Callable[[str], Server]) -> Results:
    if dataset.ocr_server:
        server(dataset.ocr_server)
        check_ocr(dataset)  # before a model is loaded for nothing
    bodies = {str(file): Body(Blob.of(file), Kind.IMAGE, str(file)) for file in files}  # A PDF is told by its bytes.
    pages = await Pipeline(dataset, Path(), LeasedServers(lambda name: lease(server(name)))).read(bodies)
    return [(str(file), pages[str(file)]) for file in files]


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


def save_pictures(results: Results, settings: ScanSettings, folder: Path) -> Iterator[Path | ItemError]:
    """A picture of the blocks of each page that was read."""
    stems = distinct_stems([Path(name) for name, _ in results])
    wanted = {
        folder / f"{stem}.{page.page}.blocks.png": (PageJob(Blob(name), page.page, settings.for_worker()), page)
        for stem, (name, pages) in zip(stems, results, strict=True)
        for page in pages
        if not page.failed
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
