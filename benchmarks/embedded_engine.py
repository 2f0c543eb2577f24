"""CPU time of the embedded engine by number type, and its accuracy on document questions by image size."""

import argparse
import base64
import json
import threading
import time
from pathlib import Path
from statistics import mean
from typing import Any

import torch

from pagemill.gateway.engines.chat import ChatRequest, Step
from pagemill.gateway.engines.cpu_model import CpuModel
from pagemill.tasks.values.similarity import anls

TEXT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
VISION_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"


def answer(model: CpuModel, content: Any, max_tokens: int) -> tuple[str, int, list[float]]:
    """The reply, the prompt's tokens, and the CPU seconds at which each token came."""
    request = ChatRequest.model_validate({"messages": [{"role": "user", "content": content}], "max_tokens": max_tokens})
    start, pieces, times = time.process_time(), [], []

    def keep(step: Step) -> None:
        pieces.append(step.text)
        times.append(time.process_time() - start)

    prompt = model.prepare(request)
    model.generate(request, prompt, keep, threading.Event())
    return "".join(pieces), len(prompt.tokens), times


def number_types() -> None:
    for dtype in ("float32", "bfloat16"):
        model = CpuModel(TEXT_MODEL, dtype=dtype)
        answer(model, "Warm up.", 2)
        _, read, times = answer(model, "Continue this list: " + ", ".join(map(str, range(100, 380))), 32)
        each = (times[-1] - times[0]) / (len(times) - 1)
        print(f"{dtype}: {times[0]:.1f} s to read {read} tokens, {each:.3f} s a token")


def image_sizes(questions_file: Path, edges: list[int]) -> None:
    questions = sorted(json.loads(questions_file.read_bytes())["data"], key=lambda question: question["image"])
    for edge in edges:
        model, scores, seconds = CpuModel(VISION_MODEL, image_edge=edge), [], {}
        for question in questions:
            data = base64.b64encode((questions_file.parent / question["image"]).read_bytes()).decode()
            image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}
            text = {"type": "text", "text": f"{question['question']}\nGive a very brief answer."}
            reply, _, times = answer(model, [image, text], 24)
            scores.append(anls(reply.strip().removesuffix("."), question["answers"]))
            seconds.setdefault(question["image"], []).append(times[-1])
        first = mean(page[0] for page in seconds.values())
        later = mean(spent for page in seconds.values() for spent in page[1:])
        print(f"{edge} pixels: ANLS {mean(scores):.3f}, first question {first:.1f} s, later {later:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--docvqa", type=Path, help="DocVQA's JSON file; without it, the text model is timed")
    parser.add_argument("--edges", type=int, nargs="+", default=[1024])
    arguments = parser.parse_args()
    torch.set_num_threads(1)  # Idle threads spin, which would count as CPU time.
    if arguments.docvqa:
        image_sizes(arguments.docvqa, arguments.edges)
    else:
        number_types()


if __name__ == "__main__":
    main()
