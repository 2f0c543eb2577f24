"""Where the service listens, and its limits."""

from dataclasses import dataclass, field

MB = 1_000_000


@dataclass(frozen=True)
class ServiceSettings:
    host: str = "127.0.0.1"
    port: int = 8080
    api_key: str | None = field(default=None, repr=False)
    max_body_mb: float = 25
    max_unpacked_mb: float = 50
    max_buffered_mb: float = 256
    max_pixels: int = 64_000_000
    max_pages: int = 100
    max_batch: int = 100
    max_queue: int = 128
    upload_timeout_s: float = 60
    drain_s: int = 60
