"""What each converter keeps of labelled web pages, and what it costs in tokens and CPU.

    python -m benchmarks.markdown WEB_DIR [--converters NAME...] [--json FILE]

WEB_DIR holds SET/gold.jsonl and SET/pages/. A third of the sites, chosen by a hash of the host, are held out: rules are
tuned on the others only. Exits with 1 if the default converter misses a target.
"""

import argparse
import gzip
import hashlib
import json
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from tokenizers import Tokenizer

from benchmarks.tools.fact_survival import FIELDS, TOKENIZER, gold_pages, survives, words
from benchmarks.tools.make_corpus import synthetic_page
from pagemill.convert.html.choice import BUILT_IN
from pagemill.convert.html.convert import Converted, convert_html
from pagemill.convert.html.settings import ConverterSettings
from pagemill.decoding import to_text

_ARCHIVE = re.compile(r"^https?://web\.archive\.org/web/\w+/(?:https?://)?")
_CONVERTERS = {name: ConverterSettings(name=name) for name in BUILT_IN} | {
    "trafilatura+metadata": ConverterSettings(name="trafilatura", options={"with_metadata": True})  # at its best
}
_SHARES = ("fields", "snippets", "boilerplate", "tokens", "cpu_ms", "fallbacks")


class LabelledPage(NamedTuple):
    group: str
    file: str
    gold: dict[str, Any]
    html: str


def labelled_pages(web: Path) -> Iterator[LabelledPage]:
    for group, file, gold in gold_pages(web):
        yield LabelledPage(group, file, gold, to_text(gzip.decompress((web / file).read_bytes()), None))


def is_held_out(url: str | None) -> bool:
    host = (urlsplit(_ARCHIVE.sub("http://", url or "")).hostname or "").removeprefix("www.")
    return int(hashlib.sha256(host.encode()).hexdigest(), 16) % 3 == 0


def _timed(html: str, url: str | None, name: str) -> tuple[Converted, float]:
    settings, root = _CONVERTERS[name], Path()
    start = time.process_time()
    converted = convert_html(html, url, settings, root)
    return converted, 1000 * (time.process_time() - start)


def _kept(group: str, gold: dict[str, Any], markdown: str) -> dict[str, list[bool]]:
    letters = words(markdown)
    labels = {
        name: gold[name] if isinstance(gold[name], list) else [gold[name]] for name in FIELDS[group] if gold[name]
    }
    return {
        "fields": [survives(name, accepted, markdown, letters) for name, accepted in labels.items()],
        "snippets": [words(snippet) in letters for snippet in gold.get("must_have") or []],
        "boilerplate": [words(snippet) in letters for snippet in gold.get("must_not_have") or []],
    }


def measure(web: Path, converters: list[str]) -> list[dict[str, Any]]:
    """The converters take turns on each page, so a busy machine slows them alike."""
    tokenizer = Tokenizer.from_pretrained(TOKENIZER)
    tallies = {(name, part): (Counter(), Counter()) for name in converters for part in ("all", "tuning", "held out")}
    for name in converters:
        _timed(synthetic_page(0).decode(), None, name)  # Imports are not a page's cost.
    for group, _, gold, html in labelled_pages(web):
        for name in converters:
            converted, cpu_ms = _timed(html, gold["url"], name)
            values = _kept(group, gold, converted.markdown) | {
                "tokens": [len(tokenizer.encode(converted.markdown).ids)],
                "cpu_ms": [cpu_ms],
                "fallbacks": [not converted.converter.startswith(_CONVERTERS[name].name)],
            }
            for part in ("all", "held out" if is_held_out(gold["url"]) else "tuning"):
                sums, counts = tallies[name, part]
                sums.update({key: sum(each) for key, each in values.items()})
                counts.update({key: len(each) for key, each in values.items()})
    return [
        {"converter": name, "sites": part, "pages": counts["tokens"]}
        | {key: round(sums[key] / max(counts[key], 1), 3) for key in _SHARES}
        for (name, part), (sums, counts) in tallies.items()
    ]


def _targets(rows: list[dict[str, Any]]) -> dict[str, bool]:
    found = {(row["converter"], row["sites"]): row for row in rows}
    targets = {}
    if unseen := found.get(("pagemill", "held out")):
        targets[f"held-out fields {unseen['fields']} >= 0.975"] = unseen["fields"] >= 0.975
        targets[f"held-out snippets {unseen['snippets']} >= 0.96"] = unseen["snippets"] >= 0.96
        targets[f"held-out tokens {unseen['tokens']:.0f} <= 2800"] = unseen["tokens"] <= 2800
    if unseen and (peer := found.get(("trafilatura", "all"))):
        cpu_share = found["pagemill", "all"]["cpu_ms"] / peer["cpu_ms"]
        targets[f"CPU {cpu_share:.3f} of trafilatura's <= 0.25"] = cpu_share <= 0.25
    return targets


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("web", type=Path)
    parser.add_argument("--converters", nargs="+", choices=_CONVERTERS, default=list(_CONVERTERS))
    parser.add_argument("--json", type=Path, help="also save the rows here")
    args = parser.parse_args()
    rows = measure(args.web, args.converters)
    for cells in [rows[0].keys(), *(row.values() for row in rows)]:
        print("".join(f"{cell:>{12 if place else 20}}" for place, cell in enumerate(cells)))
    small = [_timed(synthetic_page(number).decode(), None, "pagemill")[1] for number in range(1000)]
    print(f"\nsmall synthetic pages: {sum(small) / len(small):.2f} ms each")
    targets = _targets(rows)
    for target, met in targets.items():
        print("met:   " if met else "missed:", target)
    if args.json:
        args.json.write_text(json.dumps(rows, indent=2))
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
