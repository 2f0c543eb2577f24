"""How a step is found and called."""

import inspect
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pagemill.errors import UsageError
from pagemill.rows import ExtractionRow
from pagemill.tasks.schema.text import brief
from pagemill.user_code import blamed, load

_ONE_AT_A_TIME = threading.RLock()  # Nobody expects a step to be called from several threads at once.


@dataclass(frozen=True, slots=True)
class StepItem:
    """A step's `item`."""

    id: str
    source: str
    url: str | None
    page: int | None


class StepFailed(Exception):
    """Its text names the user's file and line. Its cause is what they raised."""


class Step:
    def __init__(self, key: str, given: str | Callable[..., Any], root: Path) -> None:
        self._function = function = load(given, root) if isinstance(given, str) else given
        try:
            inspect.signature(function).bind("first", "item")
        except ValueError:  # Some compiled functions declare no signature.
            pass
        except TypeError:
            raise UsageError(f"`{key}` must be a function of two arguments, and the second is the item.") from None
        if inspect.iscoroutinefunction(function):
            raise UsageError(f"`{key}` must be a plain function, so remove `async`.")

    def __call__(self, first: Any, row: ExtractionRow) -> Any:
        try:
            with _ONE_AT_A_TIME:
                return self._function(first, StepItem(row.id, row.source, row.url, row.page))
        except (Exception, SystemExit) as error:
            raise StepFailed(brief(blamed(error), 400)) from error

    def gave(self, what: str) -> StepFailed:
        """For a result that cannot be used."""
        code = getattr(self._function, "__code__", None)
        place = f"{Path(code.co_filename).name}, line {code.co_firstlineno}: " if code else ""
        return StepFailed(brief(f"{place}it returned {what}", 400))
