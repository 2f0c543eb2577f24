"""The keys of a dataset that say how its scans and PDFs are read."""

import re
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, field_validator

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

    @field_validator("languages")
    @classmethod
    def _one_code_each(cls, languages: list[str]) -> list[str]:
        """`eng+deu`, as tesseract writes it, is a list too."""
        codes = list(dict.fromkeys(re.findall(r"[^\s+,]+", " ".join(languages))))
        if not codes:
            raise ValueError("name at least one language, such as eng")
        return codes

    def for_worker(self) -> "ScanSettings":
        """A dataset's settings hold much that each page's worker need not import or be sent."""
        return ScanSettings.model_construct(**{key: getattr(self, key) for key in ScanSettings.model_fields})

    @property
    def password(self) -> str | None:
        return self.pdf_password.get_secret_value() if self.pdf_password else None
