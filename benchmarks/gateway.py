"""The gateway alone, against the simulator, which stands in for a GPU's timing.

python -m benchmarks.gateway cpu [--requests 20000]    CPU a request, memory and disk
python -m benchmarks.gateway routing [--speed 4]       slots busy on 8 replicas of 8 slots
"""

import argparse
import asyncio
import base64
import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import psutil

from benchmarks.harness import running_simulator
from benchmarks.tools import make_docvqa, vllm_sim
from pagemill.gateway.client import GatewayClient
from pagemill.gateway.lease import gateway_status, lease
from pagemill.gateway.state import GatewayFolder
from pagemill.gateway.types import Endpoint
from tests.support.gateways import Servers, page

_TEXT = "A page of about 2,400 tokens. " * 320
_RECORD = {"type": "object", "properties": {name: {"type": "string"} for name in ("name", "brand", "sku", "price")}}
_FORMAT = {"type": "json_schema", "json_schema": {"name": "record", "schema": _RECORD}}


async def _feed(send: Callable[[Any], Awaitable[Any]], items: Iterable[Any], outstanding: int) -> None:
    rest = iter(items)

    async def sender() -> None:
        for item in rest:
            await send(item)

    await asyncio.gather(*(sender() for _ in range(outstanding)))


async def _cpu_ms(gateway: psutil.Process, send: Callable[[int], Awaitable[Any]], count: int) -> dict[str, float]:
    def clocks() -> tuple[float, float]:
        return time.process_time(), sum(gateway.cpu_times()[:2])

    before = clocks()
    await _feed(send, range(count), 96)
    client, server = (round((end - start) * 1000 / count, 3) for start, end in zip(before, clocks(), strict=True))
    return {"client_cpu_ms": client, "gateway_cpu_ms": server}


async def _clients(endpoint: Endpoint, gateway: psutil.Process, requests: int) -> dict[str, Any]:
    import openai

    def body(number: int) -> dict[str, Any]:
        return page(number, _TEXT, response_format=_FORMAT)

    figures = {}
    async with GatewayClient(endpoint) as client:
        for name in ("backfill", "replayed"):
            figures[name] = await _cpu_ms(gateway, lambda n: client.chat(body(n), partition="p"), requests)
    transport = openai.DefaultAioHttpClient()
    async with openai.AsyncOpenAI(base_url=endpoint.url, api_key="-", max_retries=0, http_client=transport) as stock:
        figures["openai_raw_post"] = await _cpu_ms(
            gateway, lambda n: stock.post("/chat/completions", body=body(n), cast_to=bytes), min(requests, 2000)
        )
    return figures


def cpu(servers: Servers, requests: int) -> dict[str, Any]:
    server = servers.simulated(speed=1000)
    with lease(server) as endpoint:
        began = time.perf_counter()
        for _ in range(50):
            with lease(server):
                pass
        figures = {"attach_ms": round((time.perf_counter() - began) * 1000 / 50, 1)}
        gateway = psutil.Process(gateway_status(server)["pid"])
        figures |= asyncio.run(_clients(endpoint, gateway, requests))
        figures["gateway_rss_mb"] = round(gateway.memory_info().rss / 1e6)
    servers.close()
    stored = GatewayFolder(server.state_dir, server.name).replies.stat().st_size
    return figures | {"stored_bytes_per_reply": round(stored / requests)}


async def _ask_all(endpoint: Endpoint, workload: Path) -> None:
    questions, images = defaultdict(list), {}
    for row in json.loads(workload.read_text())["data"]:
        questions[row["image"]].append(row["question"])
        images[row["image"]] = (workload.parent / row["image"]).read_bytes()
    largest_first = sorted(images, key=lambda name: -vllm_sim.pixels(images[name]))

    async def send(item: tuple[str, str]) -> None:
        name, question = item
        url = "data:image/png;base64," + base64.b64encode(images[name]).decode()
        content = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": question}]
        await client.chat({"messages": [{"role": "user", "content": content}]}, partition="p", affinity=name)

    async with GatewayClient(endpoint) as client:
        await _feed(send, ((name, question) for name in largest_first for question in questions[name]), 128)


def routing(servers: Servers, speed: float) -> dict[str, Any]:
    workload, figures = make_docvqa.write(servers.root / "docvqa"), {}
    for name, speeds in {"equal": [speed] * 8, "one_at_half_speed": [speed / 2] + [speed] * 7}.items():
        log = servers.root / f"{name}.jsonl"
        with ExitStack() as stack:
            urls = [stack.enter_context(running_simulator(log, "--max-num-seqs=8", f"--sim-speed={x}")) for x in speeds]
            asyncio.run(_ask_all(stack.enter_context(lease(servers.make(name, url=urls, max_in_flight=8))), workload))
        summary = vllm_sim.report([log])
        figures[name] = {key: summary[key] for key in ("occupancy", "replicas_per_image", "window_s")}
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["cpu", "routing"])
    parser.add_argument("--requests", type=int, default=20_000)
    parser.add_argument("--speed", type=float, default=4)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, closing(Servers(Path(folder))) as servers:
        figures = cpu(servers, args.requests) if args.what == "cpu" else routing(servers, args.speed)
    print(json.dumps({"simulated": True} | figures, indent=2))


if __name__ == "__main__":
    main()
