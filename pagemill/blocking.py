"""Between coroutines and ordinary code."""

import asyncio
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager, suppress
from typing import Any, TypeVar

T = TypeVar("T")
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


@asynccontextmanager
async def entered(manager: AbstractContextManager[R]) -> AsyncIterator[R]:
    """Enters on a thread that, unlike `asyncio.to_thread`'s, does not hold up the exit while a model loads."""
    held, entering = ExitStack(), Future[R]()
    entering.set_running_or_notify_cancel()

    def enter() -> None:
        try:
            entering.set_result(held.enter_context(manager))
        except Exception as error:
            entering.set_exception(error)

    threading.Thread(target=enter, name="pagemill-enter", daemon=True).start()
    try:
        yield await asyncio.wrap_future(entering)
    finally:
        entering.add_done_callback(lambda _: held.close())


async def each(items: Sequence[T], work: Callable[[T], Awaitable[R]], width: int) -> list[R]:
    """Starts the items in order, `width` at a time. The first error stops the rest."""
    results: list[Any] = [None] * len(items)
    waiting = enumerate(items)

    async def lane() -> None:
        for index, item in waiting:
            results[index] = await work(item)

    try:
        async with asyncio.TaskGroup() as lanes:
            for _ in range(min(width, len(items))):
                lanes.create_task(lane())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return results
