"""A dataset's `converter`."""

from typing import Any

from pydantic import field_validator, model_validator

from pagemill.settings import Settings


class ConverterSettings(Settings):
    name: str = "pagemill"  # pagemill, trafilatura, full, or module:function
    links: bool = False
    fallback: bool = True
    options: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @field_validator("name")
    @classmethod
    def _one_spelling(cls, name: str) -> str:
        name = name.strip() if ":" in name else name.strip().lower()
        return "full" if name == "whole_page" else name
