"""Counts the pages of sites that have had too few to be worth a file. It forgets the oldest, so it never grows."""

import json
from collections.abc import Mapping
from contextlib import suppress

from pagemill.project.model import Project
from pagemill.store.files import write_whole
from pagemill.store.locks import lock

_LEAST_PAGES = 4
_MOST_SITES = 10_000


def worth_learning(project: Project, name: str, pages: Mapping[str, list[str]]) -> set[str]:
    """`pages` has each site's ids. The count is this machine's own, as to lose it costs only a few requests."""
    grown = {site for site, ids in pages.items() if len(ids) >= _LEAST_PAGES}
    if len(grown) == len(pages):
        return grown
    file, seen = project.state_dir / "newcomers" / f"{name}.json", dict[str, list[str]]()
    with lock(project, name, "newcomers"):
        with suppress(FileNotFoundError, ValueError):
            seen = json.loads(file.read_bytes())
        for site in pages.keys() - grown:
            seen[site] = list({*seen.pop(site, ()), *(id_[:6] for id_ in pages[site])})
            if len(seen[site]) >= _LEAST_PAGES:
                grown.add(site)
        write_whole(file, json.dumps(dict([*seen.items()][-_MOST_SITES:])).encode())
    return grown
