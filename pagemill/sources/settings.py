"""The keys of a dataset that say how its source is read."""

from enum import Enum, auto

from pydantic import PositiveInt

from pagemill.settings import Settings, Strings


class Wanted(Enum):
    """What a task takes from a source."""

    PAGES = auto()  # of any kind
    SCANS = auto()  # images and PDFs
    QUESTIONS = auto()  # about images and PDFs


class ReadSettings(Settings):
    task: str = "extract"
    include: Strings = []
    exclude: Strings = []
    html_column: str | None = None
    markdown_column: str | None = None
    image_column: str | None = None
    question_column: str | None = None
    url_column: str | None = None
    time_column: str | None = None
    keep_columns: Strings = []
    questions: Strings = []
    max_page_bytes: PositiveInt = 20_000_000
    max_document_bytes: PositiveInt = 1_000_000_000

    @property
    def wanted(self) -> Wanted:
        """A dataset's is its task's."""
        return Wanted.PAGES
