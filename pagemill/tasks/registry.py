"""The tasks that a dataset may name."""

from typing import Annotated

from pydantic import AfterValidator
from pydantic_core import PydanticCustomError

from pagemill.tasks.answer import AnswerTask
from pagemill.tasks.base import ModelTask, Task
from pagemill.tasks.extract import ExtractTask
from pagemill.tasks.ocr import OcrTask
from pagemill.tasks.settings import TaskSettings

TASKS: dict[str, type[Task]] = {"extract": ExtractTask, "answer": AnswerTask, "ocr": OcrTask}


def _known(name: str) -> str:
    if name not in TASKS:
        raise PydanticCustomError("task", "should be one of {names}", {"names": ", ".join(TASKS)})
    return name


TaskName = Annotated[str, AfterValidator(_known)]


def task_of(settings: TaskSettings) -> Task:
    return TASKS[settings.task](settings)


def model_task_of(settings: TaskSettings) -> ModelTask:
    """For a dataset that has extractions."""
    task = task_of(settings)
    assert isinstance(task, ModelTask)
    return task
