"""Load on the online service, written as JSON.

    python -m benchmarks.service load URL PAYLOAD [--concurrency 48] [--seconds 20] [--out FILE]
    python -m benchmarks.service simulate [PAGE.html] [--sim-speed 1] [--seconds 20] [--out FILE]

`load` sends one payload to any route again and again. An online request is never answered from stored replies.
`simulate` starts the service on the simulator, which stands in for a GPU's timing, and exits 1 on a missed target.
"""

import argparse
import asyncio
import json
import mimetypes
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
import numpy as np
import psutil

from benchmarks.harness import PAGEMILL, SCHEMA, SIMULATOR, free_port, write_project
from benchmarks.tools import make_corpus
from pagemill.gateway.client import GatewayClient
from pagemill.gateway.lease import lease, stop_gateway
from pagemill.project.loader import load_project
from pagemill.project.model import Project
from pagemill.tasks.extract import ExtractTask
from pagemill.tasks.items import Item
from pagemill.web.service.settings import ServiceSettings

SLOTS = 48


@dataclass(frozen=True)
class Target:
    url: str
    payload: bytes
    content_type: str = "application/json"


def _spread(values: list[float]) -> dict[str, float] | None:
    if not values:
        return None
    points = zip(("p50", "p95", "p99", "max"), np.percentile(values, (50, 95, 99, 100)), strict=True)
    return {name: round(float(value), 4) for name, value in (("mean", np.mean(values)), *points)}


async def load(target: Target, concurrency: int, seconds: float) -> dict[str, Any]:
    """Each client sends at least once, and again as soon as it is answered, until the time is up."""
    codes: Counter[str] = Counter()
    latencies: dict[bool, list[float]] = {True: [], False: []}
    headers = {"Content-Type": target.content_type}
    if key := os.environ.get("PAGEMILL_API_KEY"):
        headers["Authorization"] = f"Bearer {key}"

    async def client(session: aiohttp.ClientSession) -> float:
        """Its own rate, so that the clients that finish first do not count as idle."""
        successes = 0
        while True:
            sent = time.monotonic()
            try:
                async with session.post(target.url, data=target.payload) as response:
                    code, body = str(response.status), await response.read()
                if response.status == 200 and _hides_a_failure(body):
                    code = "200 with a failure"
            except (aiohttp.ClientError, OSError) as error:
                code = type(error).__name__
            codes[code] += 1
            successes += code == "200"
            latencies[code == "200"].append((now := time.monotonic()) - sent)
            if now - started >= seconds:
                return successes / (now - started)

    connector, timeout = aiohttp.TCPConnector(limit=0), aiohttp.ClientTimeout(total=600)
    async with aiohttp.ClientSession(connector=connector, timeout=timeout, headers=headers) as session:
        started = time.monotonic()
        rates = await asyncio.gather(*(client(session) for _ in range(concurrency)))
    return {
        "concurrency": concurrency,
        "requests": codes.total(),
        "successes": codes["200"],
        "codes": dict(codes),
        "successes_per_s": round(sum(rates), 2),
        "latency_s": _spread(latencies[True]),
        "failure_latency_s": _spread(latencies[False]),
    }


def _hides_a_failure(body: bytes) -> bool:
    """A batch and a stream are 200 whatever becomes of them."""
    if body.startswith(b'{"items"'):
        return any(item["status"] not in ("valid", "no_record") for item in json.loads(body)["items"])
    return b'data: {"error"' in body


@contextmanager
def _running(command: list[str]) -> Iterator[tuple[str, psutil.Process]]:
    port = free_port()
    environment = {name: value for name, value in os.environ.items() if name != "PAGEMILL_API_KEY"}
    with subprocess.Popen([*command, "--port", str(port)], env=environment) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.2)
            else:
                sys.exit(f"{' '.join(command)} ended as it started.")
            yield f"http://127.0.0.1:{port}", psutil.Process(process.pid)
        finally:
            process.terminate()


def _events(log: Path) -> list[dict[str, Any]]:
    return [event for event in map(json.loads, log.read_text().splitlines()) if event.get("status") == 200]


async def _same_request(project: Project, page: Target, url: str) -> Target:
    """The chat request that the service makes of this page."""
    async with aiohttp.request(
        "POST", f"{page.url}?include_markdown=true", data=page.payload, headers={"Content-Type": page.content_type}
    ) as response:
        markdown = (await response.json())["markdown"]
    task = ExtractTask(project.dataset("pages"))
    with lease(project.server("main")) as endpoint:
        async with GatewayClient(endpoint) as client:
            options = task.options(client.info)
    body = {"model": "m", "messages": task.messages(Item(markdown), markdown), "max_tokens": 1024, **options}
    return Target(f"{url}/v1/chat/completions", json.dumps(body).encode())


async def _during_backfill(project: Project, page: Target, log: Path, seconds: float) -> dict[str, Any]:
    """Online requests, one at a time, while a backfill keeps twice the slots outstanding."""

    async def feed(client: GatewayClient, lane: int) -> None:
        body = {"messages": [{"role": "user", "content": "word " * (500 + 30 * lane)}], "max_tokens": 64}
        while True:
            await client.chat(body, partition="backfill", store=False)

    with lease(project.server("main")) as endpoint:
        async with GatewayClient(endpoint) as client:
            feeders = [asyncio.create_task(feed(client, lane)) for lane in range(2 * SLOTS)]
            await asyncio.sleep(seconds / 4)
            sent = []
            while not sent or time.time() - sent[0] < seconds:
                sent.append(time.time())
                await load(page, 1, 0)
            for feeder in feeders:
                feeder.cancel()
            await asyncio.wait(feeders)
    events = [event for event in _events(log) if event["arrive"] >= sent[0]]
    starts = sorted(event["start"] for event in events if event["marker"])
    backfill = [event["start"] for event in events if not event["marker"]]
    # Any that began while the page was being converted count too.
    ahead = [sum(at < start < began for start in backfill) for at, began in zip(sent, starts, strict=True)]
    return {
        "online_requests": len(sent),
        "wait_s": _spread([began - at for at, began in zip(sent, starts, strict=True)]),
        "backfill_requests_begun_meanwhile": _spread(list(map(float, ahead))),
        "backfill_requests_waiting": SLOTS,
    }


def _cpu_s(process: psutil.Process) -> float:
    """The service, its workers, and the gateway and simulator that it started."""
    return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children(recursive=True)))


async def _flood(page: Target, service: psutil.Process) -> dict[str, Any]:
    before = peak = service.memory_info().rss
    flood = asyncio.create_task(load(page, 10 * (SLOTS + ServiceSettings.max_queue), 0))
    while not flood.done():
        peak = max(peak, service.memory_info().rss)
        await asyncio.sleep(0.05)
    after = await load(page, 1, 0)
    return flood.result() | {"rss_mb": [before >> 20, peak >> 20], "serves_afterwards": after["successes"] == 1}


async def simulate(html: bytes, speed: float, seconds: float, folder: Path) -> dict[str, Any]:
    flags = ["--sim-speed", str(speed)]
    server = {"model": "m", "command": SIMULATOR, "max_in_flight": SLOTS}
    server["args"] = [*flags, "--sim-log", str(folder / "sim.log")]
    project = load_project(write_project(folder, server, {"source": "unused", "schema": SCHEMA}))
    simulator, serve = [*SIMULATOR, "m", *flags], [*PAGEMILL, "serve", "--project", str(folder)]
    try:
        with _running(simulator) as (direct_url, _), _running(serve) as (url, service):
            page = Target(f"{url}/v1/extract/pages", html, "text/html")
            chat = await _same_request(project, page, direct_url)
            report: dict[str, Any] = {"simulated": True, "sim_speed": speed, "page_bytes": len(html)}
            report["direct"] = await load(chat, SLOTS, seconds)
            for name, target in (("extract", page), ("chat", Target(f"{url}/v1/chat/completions", chat.payload))):
                before, found = _cpu_s(service), await load(target, SLOTS, seconds)
                found["cpu_ms_a_request"] = round(1000 * (_cpu_s(service) - before) / found["requests"], 1)
                found["share_of_direct"] = round(found["successes_per_s"] / report["direct"]["successes_per_s"], 4)
                report[name] = found
            report["during_backfill"] = await _during_backfill(project, page, folder / "sim.log", seconds)
            report["flood"] = await _flood(page, service)
    finally:
        stop_gateway(project.server("main"))
    report["met"] = {
        "95% of direct": min(report[name]["share_of_direct"] for name in ("extract", "chat")) >= 0.95,
        "next free slot": report["during_backfill"]["backfill_requests_begun_meanwhile"]["p50"] <= 1,
        "refusals and no crash": set(report["flood"]["codes"]) == {"200", "429"}
        and report["flood"]["serves_afterwards"],
    }
    return report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    modes = parser.add_subparsers(dest="mode", required=True)
    one, simulated = modes.add_parser("load"), modes.add_parser("simulate")
    one.add_argument("url")
    one.add_argument("payload", type=Path)
    one.add_argument("--content-type", help="the default goes by the payload's name")
    one.add_argument("--concurrency", type=int, default=SLOTS)
    simulated.add_argument("page", type=Path, nargs="?", help="the default is a made-up page of about 2,400 tokens")
    simulated.add_argument("--sim-speed", type=float, default=1.0)
    for mode in (one, simulated):
        mode.add_argument("--seconds", type=float, default=20)
        mode.add_argument("--out", type=Path)
    args = parser.parse_args()
    if args.mode == "load":
        content_type = args.content_type or mimetypes.guess_type(args.payload)[0] or "application/octet-stream"
        target = Target(args.url, args.payload.read_bytes(), content_type)
        report = asyncio.run(load(target, args.concurrency, args.seconds))
        passed = report["successes"] > 0
    else:
        html = make_corpus.marked(args.page.read_bytes(), 1) if args.page else make_corpus.synthetic_page(1, "", 29)
        with tempfile.TemporaryDirectory() as folder:
            report = asyncio.run(simulate(html, args.sim_speed, args.seconds, Path(folder)))
        passed = all(report["met"].values())
    print(text := json.dumps(report, indent=2))
    if args.out:
        args.out.write_text(text + "\n")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
