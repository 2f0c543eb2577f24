import pytest

from pagemill.blob import Blob
from pagemill.convert.page_text import Document
from pagemill.convert.settings import ScanSettings
from pagemill.pipeline.documents import read_documents
from pagemill.pipeline.inference import InferenceLoop
from pagemill.workers import Workers


@pytest.fixture
def read(tmp_path):
    """Reads the bytes of one file, and gives its pages."""

    async def read(data, client=None, **settings):
        file = tmp_path / "document"
        file.write_bytes(data)
        loop = client and InferenceLoop(client)
        [pages] = await read_documents([Document(Blob.of(file), "document")], ScanSettings(**settings), loop)
        return pages

    return read


@pytest.fixture
def no_tesseract(monkeypatch, tmp_path):
    """A new pool, whose workers find a tesseract that has no data."""
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    pool = Workers(1)
    for module in (
        "pipeline.documents",
        "convert.ocr.local_backend",
        "convert.ocr.backend",
        "convert.ocr.asking",
    ):
        monkeypatch.setattr(f"pagemill.{module}.shared_workers", lambda: pool)
    yield
    pool.close()
