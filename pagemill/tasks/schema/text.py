"""Text that is safe to store, and errors that name a place in few words."""

import re

Path = tuple[str | int, ...]
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """UTF-8 has no half of a surrogate pair and PostgreSQL has no NUL, so both become U+FFFD."""
    return _UNSTORABLE.sub("\ufffd", text)


def brief(text: str, limit: int = 240) -> str:
    """One line. The middle goes, because a validator puts the value first and the broken rule last."""
    if len(text) > limit:
        text = f"{text[: limit // 2 - 1]}…{text[-(limit // 2) :]}"
    return " ".join(storable(text).split())


def place(path: Path) -> str:
    """A path such as `offers[2].price`, or "the root"."""
    steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return f"`{brief(steps.removeprefix('.'), 100)}`" if steps else "the root"


class Misfit(Exception):
    """JSON that the schema or a column does not take."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"at {place(path)}: {brief(cause, 180)}")
        self.path = path
