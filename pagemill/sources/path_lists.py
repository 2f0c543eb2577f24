"""A list of files, such as Common Crawl's warc.paths.gz, as a source."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

from pagemill.decoding import to_text
from pagemill.errors import ItemError, UsageError
from pagemill.sources.describing import describe
from pagemill.sources.locations import is_remote, locate, origin_of, public_name
from pagemill.sources.media import ending_of
from pagemill.sources.model import SourceFile
from pagemill.sources.storage import reaching
from pagemill.sources.streams import Cursor, compression_of, inflate

_LARGEST_BYTES = 100_000_000
_AT_ONCE = 4  # Common Crawl answers more with 503


def is_path_list(name: str) -> bool:
    return ending_of(name) == "paths"


def _lines(file: SourceFile, root: Path | str, specs: Sequence[str]) -> list[str]:
    try:
        if file.size > _LARGEST_BYTES:
            data = None
        elif is_remote(file.name):
            with reaching(file.name, specs) as (system, path):
                data = system.cat_file(path)
        else:
            data = Path(locate(file.name, root)).read_bytes()
        if data and (codec := compression_of(data)):
            data = Cursor(inflate(Cursor.of(data), codec)).read(_LARGEST_BYTES + 1)
        if data is None or len(data) > _LARGEST_BYTES:
            raise ItemError(f"it is larger than {_LARGEST_BYTES:,} bytes")
    except (ItemError, OSError) as error:
        raise UsageError(f"The list {file.name} cannot be read ({error}): replace it.") from None
    return [line for line in map(str.strip, to_text(data).splitlines()) if line and not line.startswith("#")]


def _named(line: str, list_name: str, root: Path | str) -> str:
    """A remote list names nothing outside its host or bucket. A local one may lie anywhere in a mirror."""
    if is_remote(list_name):
        origin = origin_of(list_name)
        return public_name(origin + line.removeprefix(origin).lstrip("/"))
    if is_remote(line):
        return public_name(line)
    names = [posixpath.normpath(folder / line) for folder in Path(list_name).parents]
    return next((name for name in names if os.path.exists(locate(name, root))), names[0])


def listed_files(file: SourceFile, root: Path | str, specs: Sequence[str]) -> Iterator[SourceFile]:
    """One that is missing comes too, and gets its row when it is read."""

    def described(line: str) -> SourceFile:
        name = _named(line, file.name, root)
        return describe(name, root, specs, one_of_many=True) or SourceFile(name, 0, "", 0)

    lines = iter(_lines(file, root, specs))
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        while batch := list(islice(lines, _AT_ONCE)):
            yield from threads.map(described, batch)
