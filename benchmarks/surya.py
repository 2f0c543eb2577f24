"""How full Surya's slots are kept: `pagemill run` beside Surya's own client at 8 wide, on the simulator.

    .venv-surya/bin/python -m benchmarks.surya [--pages 160] [--speed 1]

The simulator stands in for a GPU's timing only. It exits with 1 unless Pagemill holds exactly 16 requests in flight
and 90% of the slots busy.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
from PIL import Image

from benchmarks.harness import pagemill, running_simulator, write_project
from benchmarks.tools.vllm_sim import report
from tests.support.scans import full_page

SLOTS, THEIR_WIDTH = 16, 8
MODEL = "datalab-to/surya-ocr-2"


def with_pagemill(folder: Path, url: str, pages: int) -> None:
    server = {"model": MODEL, "url": url, "max_in_flight": SLOTS, "idle_stop_s": 0}
    dataset = {"task": "ocr", "source": "scans", "ocr": "main", "partition_size": pages // 2}
    pagemill(write_project(folder, server, dataset), "run")
    files = list((folder / "store/pages/markdown").glob("*.parquet"))
    statuses = [status for file in files for status in pq.read_table(file)["status"].to_pylist()]
    if len(files) != 2 or statuses != ["ok"] * pages:
        sys.exit(f"Expected {pages} pages in 2 partitions, and got {statuses.count('ok')} in {len(files)}.")


def with_surya(folder: Path, url: str, pages: int) -> None:
    """All layouts and then all blocks, as its documentation shows."""
    os.environ.update(
        SURYA_INFERENCE_BACKEND="vllm", SURYA_INFERENCE_URL=url, SURYA_INFERENCE_PARALLEL=str(THEIR_WIDTH)
    )
    from surya.inference import SuryaInferenceManager  # pyright: ignore[reportMissingImports]
    from surya.layout import LayoutPredictor  # pyright: ignore[reportMissingImports]
    from surya.recognition import RecognitionPredictor  # pyright: ignore[reportMissingImports]

    images = [Image.open(file).convert("RGB") for file in sorted((folder / "scans").iterdir())]
    manager = SuryaInferenceManager()
    results = RecognitionPredictor(manager)(images, LayoutPredictor(manager)(images))
    if sum(any(block.html for block in page.blocks) for page in results) != pages:
        sys.exit("Surya's client did not read every page.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pages", type=int, default=160)
    parser.add_argument("--speed", type=float, default=1, help="of the simulator")
    arguments = parser.parse_args()
    print("| client | requests | most in flight | slots busy | pages/s |\n|---|---:|---:|---:|---:|")
    figures = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "scans").mkdir()
        for number in range(arguments.pages):
            full_page(number, scale=2).save(folder / f"scans/{number:04}.png", compress_level=1)
        for label, client in (("Pagemill", with_pagemill), (f"Surya's own, {THEIR_WIDTH} wide", with_surya)):
            log = folder / f"{client.__name__}.log"
            with running_simulator(log, "--max-num-seqs", str(SLOTS), model=MODEL, speed=arguments.speed) as url:
                client(folder, url, arguments.pages)
            seen = report([log])
            peak, busy, rate = seen["peak_in_flight_per_replica"], seen["occupancy"], arguments.pages / seen["window_s"]
            print(f"| {label} | {seen['answered']} | {peak} | {busy:.1%} | {rate:.2f} |", flush=True)
            figures.append((peak, busy))
    sys.exit(0 if figures[0][0] == SLOTS and figures[0][1] >= 0.9 else 1)


if __name__ == "__main__":
    main()
