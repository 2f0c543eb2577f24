"""A DocVQA-shaped workload on 8 simulated replicas of 8 slots, beside a fixed split by question count.

    python -m benchmarks.docvqa [--slow] [--images 1285] [--questions 5349] [--speed 1]

With --slow one replica runs at half speed. The two policies run side by side, each on simulators of its own.
"""

import argparse
import asyncio
import base64
import json
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import aiohttp

from benchmarks.harness import pagemill, running_simulator, write_project
from benchmarks.tools import make_docvqa, vllm_sim
from pagemill.blocking import each

REPLICAS = SLOTS = 8


async def fixed_split(labels: Path, urls: list[str]) -> None:
    """Each image goes, with all its questions, to the replica that has the fewest questions so far."""
    by_image, shares = defaultdict(list), [[] for _ in urls]
    for entry in json.loads(labels.read_text())["data"]:
        by_image[entry["image"]].append(entry)
    for entries in by_image.values():
        min(shares, key=len).extend(entries)

    async def ask(url: str, entry: dict) -> None:
        image = base64.b64encode((labels.parent / entry["image"]).read_bytes()).decode()
        content = [
            {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{image}"}},
            {"type": "text", "text": entry["question"]},
        ]
        async with session.post(
            f"{url}/chat/completions", json={"model": "m", "messages": [{"role": "user", "content": content}]}
        ) as response:
            await response.read()

    async with aiohttp.ClientSession(raise_for_status=True) as session:
        await asyncio.gather(
            *(
                each(share, lambda entry, url=url: ask(url, entry), SLOTS)
                for url, share in zip(urls, shares, strict=True)
            )
        )


def main(slow: bool, images: int, questions: int, speed: float, keep: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as simulators:
        folder = (keep or Path(scratch)).resolve()
        labels = make_docvqa.write(folder / "data", images, questions)
        speeds = [speed / 2 if slow else speed, *[speed] * (REPLICAS - 1)]
        logs = {policy: [folder / f"{policy}-{n}.log" for n in range(REPLICAS)] for policy in ("pagemill", "fixed")}
        urls = {
            policy: [
                simulators.enter_context(running_simulator(log, "--max-num-seqs", str(SLOTS), speed=pace))
                for log, pace in zip(logs[policy], speeds, strict=True)
            ]
            for policy in logs
        }
        server = {"model": "m", "url": urls["pagemill"], "max_in_flight": SLOTS, "idle_stop_s": 0}
        project = write_project(folder / "project", server, {"task": "answer", "source": str(labels)})
        with ThreadPoolExecutor() as threads:
            run = threads.submit(pagemill, project, "run")
            asyncio.run(fixed_split(labels, urls["fixed"]))
            run.result()
        shown = ("answered", "occupancy", "replicas_per_image", "window_s")
        figures = {policy: {key: vllm_sim.report(logs[policy])[key] for key in shown} for policy in logs}
        report = json.loads((project / "store/pages/report/report.json").read_text())
        figures["pagemill"]["answers_to_own_question"] = report["quality"]["exact_match"]
        print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--slow", action="store_true")
    parser.add_argument("--images", type=int, default=1285)
    parser.add_argument("--questions", type=int, default=5349)
    parser.add_argument("--speed", type=float, default=1)
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it")
    main(**vars(parser.parse_args()))
