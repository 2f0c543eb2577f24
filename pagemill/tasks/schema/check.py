"""Whether a schema can be used, asked before any model loads."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pagemill.errors import UsageError
from pagemill.tasks.schema.layout import Layout
from pagemill.tasks.schema.shape import Shape, shape_of

if TYPE_CHECKING:
    from pagemill.tasks.schema.document import Document


@dataclass(frozen=True)
class Analysis:
    document: "Document"
    relaxed: dict[str, Any]
    shape: Shape
    layout: Layout


def analyse(schema: Any, records_from: str | None, decimals: bool = True) -> Analysis:
    from pagemill.tasks.schema.document import Document
    from pagemill.tasks.schema.grammar import make_compilable
    from pagemill.tasks.schema.relax import relax

    try:
        document = Document(schema)
        shape = shape_of(relax(document, for_columns=True), decimals)
        make_compilable(relaxed := relax(document))
    except RecursionError:
        raise UsageError("The schema's definitions nest too deeply; flatten them.") from None
    return Analysis(document, relaxed, shape, Layout(shape, records_from))


def check_schema(schema: Any, records_from: str | None = None) -> None:
    """Raises UsageError with the place and the cause. It never fetches anything."""
    analyse(schema, records_from)
