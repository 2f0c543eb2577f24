"""Running a coroutine from ordinary code."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

R = TypeVar("R")


def run_async(coroutine: Coroutine[Any, Any, R]) -> R:
    """On a thread of its own, because an event loop would swallow the exception by which Dagster cancels a run."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)

    async def result() -> R:
        return await task

    def run() -> R:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(result())

    with ThreadPoolExecutor(1, "pagemill-loop") as thread:
        try:
            return thread.submit(run).result()
        finally:
            with suppress(RuntimeError):  # The loop has closed if the coroutine ended.
                loop.call_soon_threadsafe(task.cancel)
