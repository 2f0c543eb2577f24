"""The keys of a dataset that say how its scans and PDFs are read."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr

from pagemill.settings import Settings, Strings

TESSERACT = "tesseract"


class ScanSettings(Settings):
    ocr: str = TESSERACT  # or the name of a server that runs Surya
    languages: Strings = ["eng"]
    ocr_mode: Literal["block", "page"] = "block"
    text_layer: Literal["auto", "never"] = "auto"
    max_blocks: PositiveInt = 80
    ocr_retries: NonNegativeInt = 1
    ocr_max_tokens: PositiveInt | None = None
    image_format: Literal["jpeg", "png"] = "jpeg"
    jpeg_quality: Annotated[int, Field(ge=1, le=100)] = 92
    dpi: PositiveInt | None = None
    max_pixels: PositiveInt | None = None
    max_pages: PositiveInt = 5000
    pdf_password: SecretStr | None = None
    page_timeout_s: PositiveFloat = 120
