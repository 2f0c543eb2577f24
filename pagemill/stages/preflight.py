"""What can be checked before any model loads."""

import logging

from pagemill.convert.html.choice import check_converter
from pagemill.convert.ocr.registry import check_ocr
from pagemill.convert.settings import TESSERACT
from pagemill.errors import UsageError
from pagemill.project.model import Project
from pagemill.quality.gold import check_gold
from pagemill.rows import CaptureRow, PageRow
from pagemill.sources.listing import check_source
from pagemill.stages.registry import STAGES
from pagemill.steps.steps import Steps
from pagemill.store.columns import to_table
from pagemill.store.dataset import DatasetStore
from pagemill.store.plan import Plan


def preflight(project: Project, name: str) -> None:
    origin = project.origin(name)
    dataset = project.dataset(origin)
    for source in dataset.source:
        try:
            check_source(source, project.root)
        except UsageError:
            if not Plan(DatasetStore(project, origin)).entries():
                raise
            gone = f"the source {source} has gone, or is misspelt; the stored rows stay"
            logging.getLogger("pagemill").warning("%s: %s.", origin, gone)
    check_converter(dataset.converter, project.root)
    if dataset.ocr_server or (dataset.ocr != TESSERACT and dataset.input != "image"):
        check_ocr(dataset)
    Steps(project.dataset(name), project.root).check()
    if dataset.before and not project.dataset(name).before:
        unseen = f"it takes the text of {origin} from before its `before`; give it one too if that should apply"
        logging.getLogger("pagemill").warning("%s: %s.", name, unseen)
    check_gold(project, name)
    if dataset.keep_columns and project.dataset(name).asks_model:
        names = [column.lower() for column in STAGES["records"].schema(project, name).names]
        for column in dataset.keep_columns:
            if names.count(column.lower()) > 1:
                raise UsageError(
                    f"The records of `{name}` have a column `{column}` already; drop it from keep_columns."
                )
    if project.filters(name):
        from pagemill.stages.where import matching_pages

        matching_pages(project, name, to_table([], CaptureRow), to_table([], PageRow))
