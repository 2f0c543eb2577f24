"""The base of every section of the project file."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


class Settings(BaseModel):
    # Input is hidden because a wrong value may be a secret.
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, coerce_numbers_to_str=True)

    def written(self, keys: Iterable[str]) -> dict[str, Any]:
        """Those of these keys that are not at their defaults, as the project file has them."""
        return self.model_dump(mode="json", include=set(keys), exclude_defaults=True, by_alias=True)


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Strings = Annotated[list[str], BeforeValidator(_listed)]
Share = Annotated[float, Field(ge=0, le=1)]
