"""The parts of the surya-ocr package that we use: its prompts, parsers, labels and image scaling."""

import sys
from functools import cache
from importlib import import_module
from importlib.metadata import version
from types import ModuleType, SimpleNamespace

# Surya's own defaults, which a test holds to the package's.
LAYOUT_TOKENS, BLOCK_TOKENS, PAGE_TOKENS = 3072, 8192, 12288
BOX_SCALE = 1000

_MODULES = {
    "prompts": "inference.prompts",
    "parsers": "inference.parsers",
    "util": "inference.util",
    "labels": "layout.label",
    "blank": "common.blank",
}


@cache
def surya() -> SimpleNamespace:
    """For worker processes only.

    `surya.settings` imports torch to choose a device, which costs each worker seconds and most of a gigabyte. None of
    these modules reads a setting, so an empty module stands in for it.
    """
    stand_in = ModuleType("surya.settings")
    vars(stand_in)["settings"] = None
    sys.modules.setdefault(stand_in.__name__, stand_in)
    modules = {name: import_module(f"surya.{path}") for name, path in _MODULES.items()}
    return SimpleNamespace(**modules, version=version("surya-ocr"))
