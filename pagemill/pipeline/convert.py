"""Bytes to pages of text, the same for a backfill, a preview and the online service."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pagemill.convert.kinds import Kind
from pagemill.convert.page_text import Document, PageText
from pagemill.errors import ItemError
from pagemill.gateway.client import GatewayClient
from pagemill.pipeline.bodies import Body
from pagemill.pipeline.web_page import convert_web_page
from pagemill.project.dataset import DatasetSettings
from pagemill.status import Status
from pagemill.workers import shared_workers

_BATCH = 8


def is_scan(body: Body) -> bool:
    return body.kind in (Kind.PDF, Kind.IMAGE)


def _page(result: tuple[str, str] | ItemError) -> PageText:
    if isinstance(result, ItemError):
        return PageText(1, result.status, str(result))
    markdown, converter = result
    if markdown.strip():
        return PageText(1, Status.OK, markdown=markdown, converter=converter)
    return PageText(1, Status.EMPTY, "the page holds no text", "", converter)


def convert_web_pages(bodies: Sequence[Body], dataset: DatasetSettings, root: Path) -> list[PageText]:
    """HTML and Markdown, on every core."""
    function = partial(convert_web_page, dataset.converter, root)
    return list(map(_page, shared_workers().map(function, bodies, dataset.page_timeout_s, _BATCH)))


async def convert_scans(
    bodies: Sequence[Body],
    dataset: DatasetSettings,
    client: GatewayClient | None = None,
    partition: str | None = None,
    fresh: bool = False,
) -> list[list[PageText]]:
    """PDFs and images. `client` is that of the dataset's OCR server, if it has one."""
    from pagemill.pipeline.documents import read_documents

    documents = [Document(body.blob, body.name) for body in bodies]
    return await read_documents(documents, dataset, client, partition=partition, fresh=fresh)


async def convert_one(
    body: Body, dataset: DatasetSettings, root: Path, client: GatewayClient | None = None
) -> list[PageText]:
    """The pages of one body of any kind, without blocking the event loop."""
    if is_scan(body):
        return (await convert_scans([body], dataset, client))[0]
    function = partial(convert_web_page, dataset.converter, root)
    try:
        return [_page(await shared_workers().call(function, body, dataset.page_timeout_s))]
    except ItemError as error:
        return [_page(error)]
