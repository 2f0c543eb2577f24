"""Labels for the files of a project that has been moved or renamed since its rows were stored."""

import filecmp
import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pagemill.tasks.scoring import Label


def with_former_paths(labels: list[Label], sources: Iterable[str], root: Path) -> list[Label]:
    """A row's `source` is where its file stood then. Its path within the project is still the same."""
    stored = set(sources)
    endings = {
        label.paths: _within(label.paths[0], root)
        for label in labels
        if label.paths and "://" not in label.paths[0] and stored.isdisjoint(label.paths)
    }
    wanted, former = set(endings.values()), defaultdict(list)  # the folders that each ending once stood in
    for source in stored if wanted else ():
        for place in (place for place, letter in enumerate(source) if letter == "/"):
            if source[place:] in wanted:
                former[source[place:]].append(source[:place])
    votes = Counter(folder for folders in former.values() for folder in folders)

    def followed(label: Label) -> Label:
        ending = endings.get(label.paths, "")
        folders = sorted(former.get(ending, ()), key=lambda folder: (-votes[folder], len(folder), folder))
        found = next((one + ending for one in folders if _may_be(one + ending, label.paths)), None)
        return replace(label, paths=(*label.paths, found)) if found else label

    return list(map(followed, labels))


def _within(path: str, root: Path) -> str:
    return "/" + os.path.relpath(path, root).rpartition("../")[2]


def _may_be(source: str, paths: tuple[str, ...]) -> bool:
    """A file that is still there is another file, unless the project was copied."""
    if "://" in source:
        return False
    return not os.path.isfile(source) or any(os.path.isfile(one) and filecmp.cmp(source, one) for one in paths)
