"""The keys of a dataset that say how its scans and PDFs are read."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, field_validator, model_validator

from pagemill.settings import Settings, Strings

TESSERACT, RAPIDOCR = "tesseract", "rapidocr"
MODEL_PIXELS, MODEL_DPI = 6_291_456, 192  # of the image that a model is sent


class ScanSettings(Settings):
    ocr: str = TESSERACT  # or rapidocr, or the name of a server
    ocr_is_server: bool = False  # set for the user, where a server has the name of a reader on this machine
    languages: Strings = ["eng"]
    ocr_mode: Literal["block", "page", "markdown"] = "block"
    ocr_prompt: str | None = None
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

    @model_validator(mode="after")
    def _prompt_has_a_use(self) -> Self:
        if self.ocr_prompt is not None and self.ocr_mode != "markdown":
            raise ValueError("`ocr_prompt` is for `ocr_mode: markdown`, so add that")
        return self

    def for_worker(self) -> "ScanSettings":
        """A dataset's settings hold much that each page's worker need not import or be sent."""
        return ScanSettings.model_construct(**{key: getattr(self, key) for key in ScanSettings.model_fields})

    @property
    def password(self) -> str | None:
        return self.pdf_password.get_secret_value() if self.pdf_password else None
