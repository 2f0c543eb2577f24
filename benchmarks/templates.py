"""What templates ask and get right, through `pagemill run`.

books DIR    a labelled site, with its labels as the simulator's answers, and again with a tenth of them wrong
shops        ten made-up shops, shuffled, in one of which the old price takes the price's place halfway
model DIR    a real model on some of that site's pages, with templates on and then off
speed        pages a second with templates on and off, with the simulator at a real GPU's speed
singles      requests and memory on 100,000 sites of one page each, with templates off and on
"""

import argparse
import json
import random
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from benchmarks.harness import SCHEMA, SIMULATOR, pagemill, watched_run, write_project
from benchmarks.tools.make_sites import SHOP_SCHEMA, MadePage, crawl, prose, with_slips

SHOPS = [f"shop{style}" for style in range(10)]
BOOK_FIELDS = ["title", "author", "isbn_13", "publisher", "publication_date"]


def book_schema(fields: list[str]) -> dict[str, Any]:
    properties = {name: {"type": "string"} for name in fields}
    return {"type": "object", "properties": properties, "required": fields, "additionalProperties": False}


def run(folder: Path, pages: list[MadePage], server: dict[str, Any], dataset: dict[str, Any]) -> float:
    """Gives the seconds that the whole command took."""
    write_project(folder, server, {"source": "pages.jsonl", "templates": True} | dataset)
    lines = (json.dumps({"url": page.url, "html": page.html}) + "\n" for page in pages)
    if not (folder / "pages.jsonl").exists():
        (folder / "pages.jsonl").write_text("".join(lines))
    started = time.monotonic()
    try:
        pagemill(folder, "run")
        return time.monotonic() - started
    finally:
        pagemill(folder, "server", "stop")


def simulated(folder: Path, pages: list[MadePage], speed: float, slips: float = 0) -> dict[str, Any]:
    folder.mkdir(parents=True)
    answers = zip((page.marker for page in pages), with_slips([page.record for page in pages], slips), strict=True)
    (folder / "answers.json").write_text(json.dumps(dict(answers)))
    flags = {"speed": speed, "answers": folder / "answers.json", "log": folder / "sim.log"}
    return {"model": "m", "command": SIMULATOR, "args": [f"--sim-{name}={value}" for name, value in flags.items()]}


def requests(folder: Path) -> int:
    return sum(json.loads(line)["event"] == "request" for line in (folder / "sim.log").read_text().splitlines())


def rows(folder: Path, table: str) -> list[dict[str, Any]]:
    return pq.read_table(folder / "store" / "pages" / table).to_pylist()


def accuracy(folder: Path, accepted: dict[str, dict[str, list[Any]]]) -> float:
    """`accepted` has, by address and field, the values that count as right."""
    records = {row["_url"]: row for row in rows(folder, "records")}
    right = [records.get(url, {}).get(name) in own[name] for url, own in accepted.items() for name in own]
    return round(sum(right) / len(right), 4)


def labelled_books(site: Path) -> tuple[list[MadePage], dict[str, dict[str, list[Any]]]]:
    gold = {row.pop("url"): row for row in map(json.loads, (site / "gold.jsonl").read_text().splitlines())}
    pages = []
    for page in pq.read_table(site / "pages.parquet").to_pylist():
        record = {name: values[0] for name, values in gold[page["url"]].items()}
        pages.append(MadePage(page["url"], record["isbn_13"], page["html"], record))
    return pages, gold


def books(folder: Path, options: argparse.Namespace) -> None:
    pages, gold = labelled_books(options.site)
    for slips in (0, 0.1):
        own = folder / str(slips)
        run(own, pages, simulated(own, pages, 50, slips), {"schema": book_schema(BOOK_FIELDS)})
        print(f"{slips:.0%} of answers wrong: {requests(own)} of {len(pages)} asked, {accuracy(own, gold)} right")


def shops(folder: Path, options: argparse.Namespace) -> None:
    pages, own = list(crawl(SHOPS, options.pages or 8000, changing="shop1")), folder / "shops"
    run(own, pages, simulated(own, pages, 50), {"schema": SHOP_SCHEMA})
    later = {page.url: {"price": [page.record["price"]]} for page in pages[len(pages) // 2 :] if "shop1." in page.url}
    everything = {page.url: {name: [value] for name, value in page.record.items()} for page in pages}
    print(f"{requests(own)} of {len(pages)} asked, {accuracy(own, everything)} of values right")
    print(f"{accuracy(own, later)} of the changed shop's later prices right")


def model(folder: Path, options: argparse.Namespace) -> None:
    """Templates go first. The run without them replays those replies, and is charged the time that they took."""
    pages, gold = labelled_books(options.site)
    pages, fields = random.Random(0).sample(pages, options.pages or 200), options.fields.split(",")
    accepted = {page.url: {name: gold[page.url][name] for name in fields} for page in pages}
    # The labels list a book's authors, and accept any one of them.
    or_all = {url: {name: [*own[name], " and ".join(own[name])] for name in own} for url, own in accepted.items()}
    server = {"model": options.model, "engine": "embedded", "max_in_flight": 1}
    dataset = {"schema": book_schema(fields), "instruction": "Extract the book that this page sells."}
    replayed_s = 0.0
    for templates in (True, False):
        shutil.rmtree(folder / "store", ignore_errors=True)
        seconds = run(folder, pages, server, dataset | {"max_output_tokens": 160, "templates": templates}) + replayed_s
        asked = [row for row in rows(folder, "extractions") if not (row["model"] or "").startswith("template:")]
        replayed_s, right = sum(row["latency_s"] or 0 for row in asked), accuracy(folder, accepted)
        print(f"templates {templates}: {len(asked)} of {len(pages)} asked, {seconds:.0f} s, {right} right")
        print(f"  {accuracy(folder, or_all)} right, if all the authors together are right too", flush=True)


def speed(folder: Path, options: argparse.Namespace) -> None:
    """Pages of about 2,400 tokens. Off is given its steady rate, and on pays for its start-up and its report."""
    pick, count = random.Random(0), options.pages or 8000
    filler = [prose(pick) for _ in range(200)]
    pages = [
        MadePage(
            page.url,
            page.marker,
            page.html.replace("<h2>Goes", "".join(pick.sample(filler, 17)) + "<h2>Goes"),
            page.record,
        )
        for page in crawl(SHOPS, count)
    ]
    off, on, few = folder / "off", folder / "on", pages[: count // 12]
    run(off, few, simulated(off, few, 1), {"schema": SHOP_SCHEMA, "templates": False})
    steady = json.loads((off / "store/pages/report/report.json").read_text())["valid_per_s"]
    rate = count / run(on, pages, simulated(on, pages, 1), {"schema": SHOP_SCHEMA})
    print(f"off {steady:.1f} pages/s; on {rate:.1f}, with {requests(on)} of {count} asked: {rate / steady:.1f} times")


def singles(folder: Path, options: argparse.Namespace) -> None:
    """Every page is of a site of its own, so templates can only cost."""
    count = options.pages or 100_000
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "pages.jsonl").open("w") as file:
        for number in range(count):
            print(json.dumps({"url": f"https://site{number}.example/", "markdown": f"# PAGE{number}X"}), file=file)
    for templates in (False, True):
        own, dataset = folder / str(templates), {"source": "../pages.jsonl", "schema": SCHEMA, "templates": templates}
        write_project(own, simulated(own, [], 1000), dataset)
        watched = watched_run(own)
        pagemill(own, "server", "stop")
        print(f"templates {templates}: {requests(own)} of {count} asked, {watched.seconds} s, {watched.peak_mb} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    benchmarks = {one.__name__: one for one in (books, shops, model, speed, singles)}
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("site", type=Path, nargs="?", help="a folder with pages.parquet and gold.jsonl")
    parser.add_argument("--pages", type=int)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--fields", default=",".join(BOOK_FIELDS), help="those that the real model is asked for")
    parser.add_argument("--keep", type=Path, help="a folder to work in and leave")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        benchmarks[options.benchmark]((options.keep or Path(scratch)).resolve(), options)


if __name__ == "__main__":
    main()
