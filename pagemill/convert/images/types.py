"""An image as a model receives it."""

import base64
import hashlib
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class PreparedImage:
    data: bytes = field(repr=False)
    media_type: str
    width: int
    height: int

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()[:32]

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.data).decode()}"
