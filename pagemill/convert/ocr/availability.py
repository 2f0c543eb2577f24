"""Whether this machine has Tesseract, and how to get what it lacks."""

import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from pagemill.convert.settings import TESSERACT
from pagemill.errors import UsageError

_HOW_TO_INSTALL = (
    "`sudo apt-get install tesseract-ocr` (Debian, Ubuntu), `sudo dnf install tesseract` (Fedora), "
    "`brew install tesseract` (macOS) or `conda install -c conda-forge tesseract`"
)


def tesseract_program() -> str | None:
    """On PATH, or where scripts/install-tesseract.sh puts it: in .tools beside the Python environment."""
    beside = Path(sys.prefix).parent / ".tools" / TESSERACT / "bin"
    return shutil.which(TESSERACT, path=os.pathsep.join([*os.get_exec_path(), str(beside)]))


@cache
def _ask(program: str, option: str) -> str:
    try:
        done = subprocess.run([program, option], capture_output=True, text=True, errors="replace", timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UsageError(f"{program} does not run ({error}): reinstall it with {_HOW_TO_INSTALL}.") from error
    if done.returncode:
        raise UsageError(f"{program} does not run ({done.stderr.strip()[:200]}): reinstall it with {_HOW_TO_INSTALL}.")
    return done.stdout or done.stderr


def tesseract_languages() -> list[str]:
    """The language data that is installed. There is none without tesseract."""
    program = tesseract_program()
    return sorted(_ask(program, "--list-langs").splitlines()[1:]) if program else []


def tesseract_version() -> str:
    found = re.search(r"\d[\w.]*", _ask(require_tesseract([]), "--version"))
    return found.group() if found else "unknown"


def missing_languages(languages: list[str]) -> list[str]:
    installed = tesseract_languages()
    return [language for language in languages if language not in installed]


def require_tesseract(languages: list[str]) -> str:
    """The program's path."""
    program = tesseract_program()
    if not program:
        raise UsageError(f"Reading scans needs tesseract, which is not on PATH: install it with {_HOW_TO_INSTALL}.")
    if missing := missing_languages(languages):
        packages = " ".join(f"tesseract-ocr-{language.lower().replace('_', '-')}" for language in missing)
        raise UsageError(
            f"Tesseract has no data for {', '.join(missing)} (it has {', '.join(tesseract_languages()) or 'none'}): "
            f"correct `languages`, or install it with `sudo apt-get install {packages}` (Debian, Ubuntu) or "
            "`brew install tesseract-lang` (macOS)."
        )
    return program
