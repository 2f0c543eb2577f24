"""A definition's templates in the store: `STORE/DATASET/templates/FINGERPRINT/`.

`sites/` says which layouts each site has, `layouts/` holds what is known of each, and `withdrawn.json` says where each
template that has been withdrawn still holds. Any number of runs change them, one at a time.
"""

import gzip
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import TypeAdapter

from pagemill.digest import digest
from pagemill.errors import PagemillError
from pagemill.project.model import Project
from pagemill.store.dataset import DatasetStore
from pagemill.store.locks import lock
from pagemill.templates.drift import Stretch
from pagemill.templates.layout import Layout
from pagemill.templates.layouts import REST, Marks, layout_of, new_cores

T = TypeVar("T")
_LOCKS = 32
_SUFFIX = ".json.gz"


@dataclass
class Site:
    cores: list[Marks] = field(default_factory=list)
    numbers: list[int] = field(default_factory=lambda: [0])  # of the layout of the rest, and then of each core

    def number_of(self, marks: Marks) -> int:
        return self.numbers[layout_of(marks, self.cores)]


_SITE, _LAYOUT = TypeAdapter(Site), TypeAdapter(Layout)


def site_key(site: str) -> str:
    return digest(site)[:16]


class Shelf:
    def __init__(self, project: Project, name: str, fingerprint: str) -> None:
        """`fingerprint` is that of the extractions, so another schema, prompt or model has its own templates."""
        store = DatasetStore(project, name)
        self._project, self._name, self._files = project, name, store.files
        self._root = f"{store.place('templates')}/{fingerprint[:16]}"

    def site_keys(self) -> set[str]:
        return {name.removesuffix(_SUFFIX) for name in self._files.names(f"{self._root}/sites")}

    def site(self, site: str) -> Site | None:
        return self._read(self._site_file(site), _SITE)

    def sorted_into_layouts(self, site: str, pages: Sequence[Marks]) -> list[int]:
        """The number of each page's layout, which may be a new one."""
        with self._lock(site):
            stored = self.site(site)
            known = stored or Site()
            cores = new_cores(pages, known.cores)
            rest = self._read(self._layout_file(site, known.numbers[REST]), _LAYOUT) if cores and stored else None
            for core in cores:
                known.cores.append(core)
                known.numbers.append(len(known.numbers))
                # Pages that came too few at a time to show their layout may have taught it already.
                if rest and 2 * sum(layout_of(one.page.marks, [core]) != REST for one in rest.samples) > len(
                    rest.samples
                ):
                    known.numbers[REST], known.numbers[-1], rest = known.numbers[-1], known.numbers[REST], None
            if cores or not stored:
                self._files.write(self._site_file(site), gzip.compress(_SITE.dump_json(known), 1))
        return list(map(known.number_of, pages))

    @contextmanager
    def changing(self, site: str, number: int, keys: Sequence[str] = ()) -> Iterator[Layout]:
        file = self._layout_file(site, number)
        with self._lock(site):
            layout = self._read(file, _LAYOUT) or Layout(site, number, [*keys])
            before, was_withdrawn = _LAYOUT.dump_json(layout), {one.id for one in layout.templates if one.withdrawn_for}
            yield layout
            if (after := _LAYOUT.dump_json(layout)) != before:
                self._files.remove_drafts(file)
                self._files.write(file, gzip.compress(after, 1))
            limited = (one for one in layout.templates if one.withdrawn_for or one.id in was_withdrawn)
            self._publish({one.model: one.stretch for one in limited if one.is_proven})

    def _publish(self, stretches: dict[str, Stretch]) -> None:
        """Each time, and not only on a change, so that the run after a kill makes up for it."""
        if stretches and not stretches.items() <= self.withdrawn().items():
            with lock(self._project, self._name, "templates.withdrawn"):
                self._files.write_json(f"{self._root}/withdrawn.json", self.withdrawn() | stretches)

    def layouts(self) -> Iterator[Layout]:
        folder = f"{self._root}/layouts"
        return filter(None, (self._read(f"{folder}/{name}", _LAYOUT) for name in self._files.names(folder)))

    def withdrawn(self) -> dict[str, Stretch]:
        """By a template's `model`, the stretch in which its rows stand."""
        stored = self._files.read_json(f"{self._root}/withdrawn.json") or {}
        return {model: Stretch(*ends) for model, ends in stored.items()}

    def corrections_taken(self) -> str | None:
        return self._files.read_json(f"{self._root}/corrections.json")

    def note_corrections_taken(self, stamp: str) -> None:
        self._files.write_json(f"{self._root}/corrections.json", stamp)

    def _site_file(self, site: str) -> str:
        return f"{self._root}/sites/{site_key(site)}{_SUFFIX}"

    def _layout_file(self, site: str, number: int) -> str:
        return f"{self._root}/layouts/{site_key(site)}-{number}{_SUFFIX}"

    def _lock(self, site: str) -> AbstractContextManager[None]:
        return lock(self._project, self._name, f"templates.{int(site_key(site), 16) % _LOCKS}")

    def _read(self, file: str, kind: TypeAdapter[T]) -> T | None:
        try:
            return kind.validate_json(gzip.decompress(self._files.read(file)))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            advice = "delete it, and that site is learned again"
            raise PagemillError(f"{self._files.url(file)} is damaged; {advice}.") from error
