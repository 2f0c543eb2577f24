"""What a task is. The rest of Pagemill reads these facts, and never asks which task it has."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from pagemill.errors import UsageError
from pagemill.gateway.types import Reply, ServerInfo
from pagemill.rows import CaptureRow, ExtractionRow
from pagemill.sources.settings import Wanted
from pagemill.status import Status
from pagemill.tasks.items import Item, Messages, Outcome
from pagemill.tasks.prompt import fill
from pagemill.tasks.scoring import Scorer
from pagemill.tasks.settings import TaskSettings
from pagemill.tasks.values.paths import Value, leaves, spell

if TYPE_CHECKING:
    import pyarrow as pa

    from pagemill.tasks.schema.merge import Found

PROMPT_VERSION = "1"
_SAMPLING = {"temperature": 0, "chat_template_kwargs": {"enable_thinking": False}}


class Task(ABC):
    """Making one is cheap, as every command loads the project file."""

    chain: ClassVar[tuple[str, ...]]  # its stages, in order
    status_table: ClassVar[str]  # the one whose statuses say how each item ended
    good: ClassVar[frozenset[Status]]
    wanted: ClassVar[Wanted] = Wanted.PAGES
    profile: str = "text"  # of its server, where that names none
    own_keys: ClassVar[tuple[str, ...]] = ()  # of the project file, which no other task may be given
    asks_model: ClassVar[bool] = False  # whether it needs a `server`, and has extractions
    needs_schema: ClassVar[bool] = False
    scorer_type: ClassVar[type[Scorer]]

    def __init__(self, settings: TaskSettings) -> None:
        self.settings = settings

    @property
    def scorer(self) -> Scorer:
        return self.scorer_type(self.settings, self.good)

    @classmethod
    def valid_share(cls, statuses: Mapping[str, int]) -> float | None:
        """Good items over all but the skipped ones, or None where there is nothing to judge."""
        judged = sum(statuses.values()) - statuses.get(Status.SKIPPED, 0)
        return sum(statuses.get(status, 0) for status in cls.good) / judged if judged else None


class ModelTask(Task):
    """A task that puts each item to the dataset's `server`."""

    chain = ("captures", "markdown", "extractions", "records")
    status_table = "extractions"
    good = frozenset({Status.VALID, Status.NO_RECORD})
    asks_model = True
    text_slot: ClassVar[str] = "markdown"  # where a prompt_template takes the item's text
    value_name: ClassVar[str] = "value"  # the column of a reply that is one value, and no object
    shows_images: bool = False
    merges_parts: ClassVar[bool] = False  # whether a long document is split for `merge`, and not shortened

    @property
    def max_output_tokens(self) -> int:
        return self.settings.max_output_tokens

    def check_template(self) -> None:
        template, slot = self.settings.prompt_template, self.text_slot
        if template is not None and fill(template, **{slot: ""}) == template:
            raise UsageError(f"The prompt_template has no {{{slot}}}; put that where the {slot} goes.")

    @abstractmethod
    def messages(self, item: Item, text: str) -> Messages:
        """`text` is the item's text, or as much of it as fits."""

    def options(self, server: ServerInfo) -> dict[str, Any]:
        """The rest of a request."""
        return _SAMPLING | self.own_options(server) | self.settings.extra_body

    def own_options(self, server: ServerInfo) -> dict[str, Any]:
        return {}

    def request_mode(self, server: ServerInfo) -> str:
        return "chat with an image" if self.shows_images else f"chat, structured output: {server.structured_output}"

    @abstractmethod
    async def judge(self, reply: Reply, server: ServerInfo) -> Outcome:
        """Of a reply that came to its end."""

    def reworded(self, server: ServerInfo) -> "ModelTask | None":
        """The same question put in another way, for a second read."""
        return None

    async def merge(self, parts: "list[Found]") -> Outcome:
        """One outcome from the values of a document's parts."""
        raise NotImplementedError

    def value_of(self, output: str) -> Any:
        """The value of a valid row's `output`."""
        return output

    def output_of(self, value: Any) -> str | None:
        """The `output` that has this value."""
        return value

    def values(self, value: Any) -> list[Value]:
        """The strings, numbers and booleans of the records that this value gives."""
        return [Value(0, spell((self.value_name, *path)), spell(path), leaf) for path, leaf in leaves(value)]

    @abstractmethod
    def record_columns(self) -> "list[pa.Field]": ...

    @abstractmethod
    def records(self, row: ExtractionRow, capture: CaptureRow) -> list[dict[str, Any]]:
        """The cells of those columns, for each record in a valid row."""
