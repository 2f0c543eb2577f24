"""The asset of each table."""

from .captures import captures
from .evidence import evidence
from .extractions import extractions
from .markdown import markdown
from .records import records
from .review import review
from .tables import TableFunction

TABLE_ASSETS: dict[str, TableFunction] = {
    one.__name__: one for one in (captures, markdown, extractions, records, evidence, review)
}
