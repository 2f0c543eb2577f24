"""`pagemill run` with one small object a page and the store in a slow bucket, on the simulator.

python -m benchmarks.s3 [--pages 2500] [--delay-ms 50]     (needs scripts/install-services.sh)
"""

import argparse
import asyncio
import json
import os
import re
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from benchmarks.tools.make_corpus import synthetic_page
from tests.support.projects import Sandbox
from tests.support.services import BUCKET, running_s3, s3_environment

_REQUEST = re.compile(rb"(GET|HEAD|PUT|POST|DELETE) (\S+) HTTP/1\.1\r\n")
_PAGES = f"/{BUCKET}/in/"
_PARAGRAPHS = 28  # about 2,400 tokens, as in a real page
_LONGEST_HOLD_S = 60


class SlowProxy:
    """Delays each request. A short listing would end before any work could start, so its rest waits for a fetch."""

    def __init__(self, port: int, delay_s: float) -> None:
        self._port, self._delay_s = port, delay_s
        self._first_fetch = asyncio.Event()
        self.requests: Counter[str] = Counter()
        self.fetches: Counter[str] = Counter()
        self.listed_after_fetch: list[bool] = []  # for each later page of a listing

    async def relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        their_reader, their_writer = await asyncio.open_connection("127.0.0.1", self._port)
        with suppress(asyncio.CancelledError):
            await asyncio.gather(self._copy(reader, their_writer), self._copy(their_reader, writer))

    async def _copy(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            while data := await reader.read(1 << 20):
                if request := _REQUEST.match(data):
                    await self._delay(request[1].decode(), request[2].decode())
                writer.write(data)
                await writer.drain()
        writer.close()

    async def _delay(self, method: str, target: str) -> None:
        self.requests[method] += 1
        if target.startswith(_PAGES):
            self.fetches[target] += 1
            self._first_fetch.set()
        elif "prefix=in" in target and "continuation-token" in target:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._first_fetch.wait(), _LONGEST_HOLD_S)
            self.listed_after_fetch.append(self._first_fetch.is_set())
        await asyncio.sleep(self._delay_s)


async def measure(project: Sandbox, port: int, delay_s: float) -> dict:
    proxy = SlowProxy(port, delay_s)
    listener = await asyncio.start_server(proxy.relay, "127.0.0.1", 0)
    os.environ.update(s3_environment(listener.sockets[0].getsockname()[1]))
    try:
        await asyncio.to_thread(project.cli, "run")
    finally:
        listener.close()
        project.stop()
    simulated = project.simulator_report()
    return {
        **{name: simulated[name] for name in ("answered", "mean_tokens", "occupancy", "per_s")},
        "objects_fetched": len(proxy.fetches),
        "most_requests_for_one_object": max(proxy.fetches.values()),
        "fetched_while_listing": set(proxy.listed_after_fetch) == {True},
        "requests": proxy.requests,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=2500)
    parser.add_argument("--delay-ms", type=float, default=50)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, running_s3(Path(folder, "s3")) as s3:
        with ThreadPoolExecutor(8) as threads:
            pages = {f"in/{n:07}.html": synthetic_page(n, paragraphs=_PARAGRAPHS) for n in range(options.pages)}
            list(threads.map(s3.put, pages.keys(), pages.values()))
        project = Sandbox(Path(folder, "project"))
        project.settings["store"], project.dataset["source"] = f"s3://{BUCKET}/store", f"s3:/{_PAGES}"
        project.server["max_in_flight"] = 48
        project.set_speed(1)
        print(json.dumps(asyncio.run(measure(project, s3.port, options.delay_ms / 1000)), indent=2))


if __name__ == "__main__":
    main()
