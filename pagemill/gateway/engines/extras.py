"""The optional parts of the install."""

import shlex
import sys
from importlib.util import find_spec

from pagemill.errors import PagemillError

_MODULES = {
    "embedded": ("torch", "transformers", "xgrammar"),
    "lora": ("torch", "transformers", "peft"),
    "surya": ("surya",),
    "rapidocr": ("rapidocr", "onnxruntime"),
    "s3": ("s3fs",),
    "celery": ("dagster_celery",),
}
EXTRAS = tuple(_MODULES)


def has_extra(extra: str) -> bool:
    return all(find_spec(module) for module in _MODULES[extra])


def how_to_install(extra: str) -> str:
    return f"run `{shlex.quote(sys.executable)} -m pip install -e '.[{extra}]'` in Pagemill's folder"


def require_extra(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        raise PagemillError(f"{purpose} needs the `{extra}` extra; {how_to_install(extra)}.")
