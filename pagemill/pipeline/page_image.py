"""What a worker process does with one question's page."""

from pagemill.blob import Blob
from pagemill.convert.images.prepare import prepare_image
from pagemill.convert.images.types import PreparedImage
from pagemill.convert.settings import ScanSettings


def prepare_page(settings: ScanSettings, place: tuple[Blob, int | None]) -> PreparedImage:
    return prepare_image(*place, settings)
