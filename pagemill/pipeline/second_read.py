"""Asks once more, in another way, about an item of which the model was not sure. Agreement raises a value's score."""

from pagemill.pipeline.asker import Asker
from pagemill.pipeline.inference import InferenceLoop
from pagemill.quality.confidence import tempered
from pagemill.status import Status
from pagemill.tasks.base import ModelTask
from pagemill.tasks.items import Item, Outcome

_SURE_ENOUGH = 0.9


def asker_for(task: ModelTask, loop: InferenceLoop) -> Asker:
    other = task.reworded(loop.info) if task.settings.second_read else None
    return _TwiceAsker(task, other, loop) if other else Asker(task, loop)


class _TwiceAsker(Asker):
    """The second request follows the first at once, while the server still has the page in its cache."""

    def __init__(self, task: ModelTask, other: ModelTask, loop: InferenceLoop) -> None:
        super().__init__(task, loop)
        self._second = Asker(other, loop)
        self._enough = _SURE_ENOUGH if task.settings.second_read is True else task.settings.second_read

    async def ask(self, item: Item, fresh: bool = False) -> Outcome:
        first = await super().ask(item, fresh)
        if first.status is not Status.VALID or all(map(self._is_sure, first.parts or (first,))):
            return first
        second = await self._second.ask(item, fresh)
        first.second_read = second.output if second.status is Status.VALID else None
        if not second.replayed:
            for cost in ("prompt_tokens", "completion_tokens", "latency_s", "attempts"):
                setattr(first, cost, getattr(second, cost) + (0 if first.replayed else getattr(first, cost)))
            first.replayed, first.extracted_at = False, second.extracted_at
        return first

    def _is_sure(self, outcome: Outcome) -> bool:
        if outcome.status is not Status.VALID:
            return True  # a part with no values
        return outcome.logprobs is not None and all(tempered(cell) >= self._enough for cell in outcome.logprobs)
