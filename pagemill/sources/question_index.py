"""A table of questions, spooled as one line for each image with all that is asked about it."""

import ast
import hashlib
import json
import posixpath
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from pagemill.blob import Blob
from pagemill.errors import ItemError
from pagemill.sources.columns import Columns, as_text, embedded_bytes, unusable
from pagemill.sources.describing import describe
from pagemill.sources.locations import is_remote, is_web, locate, origin_of, public_name
from pagemill.sources.model import Question, SourceFile
from pagemill.sources.settings import ReadSettings
from pagemill.sources.source import Source
from pagemill.sources.storage import CONNECTIONS
from pagemill.status import Status

_ROLES = ("question", "picture", "question_id", "answers", "types", "page")
_IMAGE_FOLDERS = ("", "documents", "images", "spdocvqa_images")
_GROUPS = "groups.jsonl"


@dataclass(slots=True)
class Asked:
    """A row of the table."""

    number: int
    where: str
    line: int
    values: dict[str, Any] = field(default_factory=dict)  # its URL, time and kept columns, as text
    questions: list[dict[str, Any]] = field(default_factory=list)
    error: str | None = None


@dataclass(slots=True)
class Group:
    reference: str | None  # the image's path as the table writes it
    embedded: str | None  # or the name of its bytes in the spool
    rows: list[Asked] = field(default_factory=list)
    weight: int = 0  # pixels, or for a remote image its bytes

    @property
    def items(self) -> int:
        return sum(max(1, len(row.questions)) for row in self.rows)


def _texts(value: Any) -> list[str]:
    """A list, a list written into one cell as JSON or by pandas, or one value."""
    if isinstance(value, str) and value.lstrip().startswith("[") and len(value) < 10_000:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError):
                if isinstance(parsed := parse(value.strip()), list):
                    return _texts(parsed)
    return [text for each in (value if isinstance(value, list) else [value]) if (text := as_text(each))]


def _page(value: Any) -> int | None:
    text = (as_text(value) or "").strip().removesuffix(".0")
    if text and not (text.isdecimal() and len(text) < 10 and int(text) > 0):
        raise ItemError(f"the page {text[:20]!r} is not a number from 1")
    return int(text) if text else None


def _questions(source: Source, columns: Columns, values: dict[str, Any], number: int, paged: bool) -> list[Question]:
    value = partial(columns.value, values)
    name = (as_text(value("question_id")) or "").strip() or str(number)
    page = _page(value("page")) if paged else None
    if text := (as_text(value("question")) or "").strip():
        return [Question(name, text, _texts(value("answers")), _texts(value("types")), page)]
    if not source.settings.questions:
        raise ItemError("the row has no question")
    return [Question(f"{name}/{n}", text, page=page) for n, text in enumerate(source.settings.questions, 1)]


def _image(value: Any, folder: Path) -> tuple[str | None, str | None]:
    if data := embedded_bytes(value):
        path = folder / hashlib.sha256(data).hexdigest()
        if not path.exists():
            path.write_bytes(data)
        return None, path.name
    reference = (as_text(value.get("path") if isinstance(value, dict) else value) or "").strip()
    if not reference:
        raise ItemError("the row names no image")
    return public_name(reference.replace("\\", "/")), None


def _check_columns(source: Source, columns: Columns, names: Sequence[str]) -> None:
    if not names:
        raise ItemError("the table is empty", Status.EMPTY)
    # With `questions`, a table that merely lies among the images would ask them all twice.
    if not (columns.find(names, "question") or (source.settings.questions and source.file.named)):
        raise unusable(source, names, "no column of questions", "name it with question_column")
    if not columns.find(names, "picture"):
        raise unusable(source, names, "no column of images", "name it with image_column")


def _groups(source: Source, folder: Path) -> list[Group]:
    columns = Columns(source.settings)
    table = columns.open(source, _ROLES)
    _check_columns(source, columns, columns.checked_names(source, table))
    groups: dict[tuple[str | None, str | None], Group] = {}
    for place, values in table.narrowed(lambda names: columns.needed(names, _ROLES)).rows():
        asked, image = Asked(place.number, f", {table.unit} {place.line}", place.line), (None, None)
        try:
            if isinstance(values, ItemError):
                raise values.with_traceback(None)
            asked.values = {name: as_text(values[name]) for name in columns.needed(list(values), ())}
            picture = columns.value(values, "picture")
            # Beside a PNG, a page number says where it was taken from.
            paged = isinstance(picture, str) and picture.strip().lower().endswith((".pdf", ".tif", ".tiff"))
            asked.questions = [asdict(each) for each in _questions(source, columns, values, place.number, paged)]
            image = _image(picture, folder)
        except ItemError as error:
            asked.error = str(error)
        groups.setdefault(image, Group(*image)).rows.append(asked)
    return list(groups.values())


def _candidates(table: str, reference: str) -> Iterator[str]:
    if is_remote(reference):
        if is_web(reference) and not reference.startswith(origin_of(table)):
            raise ItemError(f"the image {reference} is on the web, so download it and give its path")
        yield reference
        return
    scheme, mark, path = table.partition("://") if is_remote(table) else ("", "", table)
    folder, base = posixpath.dirname(path), posixpath.basename(reference)
    for below in dict.fromkeys([reference, *(posixpath.join(each, reference) for each in _IMAGE_FOLDERS[1:])]):
        yield scheme + mark + posixpath.normpath(posixpath.join(folder, below.lstrip("/") if mark else below))
    if posixpath.dirname(reference) == "documents":  # DocVQA's labels say so, but its images unpack flat
        yield from (scheme + mark + posixpath.join(folder, each, base) for each in _IMAGE_FOLDERS)


def find_image(source: Source, reference: str) -> SourceFile:
    """The file that a row names, relative to its table."""
    if source.depth:
        raise ItemError("a table in a ZIP or an e-mail cannot name images by their paths, so unpack it")
    for name in _candidates(source.file.name, reference):
        if file := describe(name, source.root, source.specs, one_of_many=True):
            return file
    raise ItemError(f"the image {reference[:300]} does not exist")


def _weigh(source: Source, folder: Path, group: Group) -> int:
    from pagemill.convert.images.pages import open_image

    try:
        if group.embedded:
            path = folder / group.embedded
        else:
            file = find_image(source, group.reference) if group.reference else None
            if file is None or is_remote(file.name):
                return file.size if file else 0
            path = locate(file.name, source.root)
        with open_image(Blob.of(path)) as image:
            return image.width * image.height
    except ItemError:
        return 0


def index_folder(source: Source) -> Path:
    """Its lines are in the table's order, so a line's number means the same image on every machine."""

    def write(folder: Path) -> None:
        groups = _groups(source, folder)
        weigh = partial(_weigh, source, folder)
        with ThreadPoolExecutor(CONNECTIONS if source.remote else 1) as pool, (folder / _GROUPS).open("w") as file:
            for group, weight in zip(groups, pool.map(weigh, groups), strict=True):
                print(json.dumps(asdict(group) | {"weight": weight}), file=file)

    settings = source.settings.model_dump(include=set(ReadSettings.model_fields))
    return source.whole.spooled(("questions", source.file.name, settings), write)


def load_groups(folder: Path, numbers: Sequence[int] | None = None) -> Iterator[tuple[int, Group]]:
    wanted = None if numbers is None else set(numbers)
    with (folder / _GROUPS).open() as file:
        for number, line in enumerate(file):
            if wanted is None or number in wanted:
                fields = json.loads(line)
                yield number, Group(**fields | {"rows": [Asked(**row) for row in fields["rows"]]})
