"""Which converter a dataset uses. Nothing heavy is imported until a page is converted."""

import hashlib
import importlib
import inspect
import sys
import warnings
from collections.abc import Callable
from difflib import get_close_matches
from functools import cache
from importlib.machinery import PathFinder
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pagemill.convert.html.settings import ConverterSettings
from pagemill.errors import UsageError

# Raise this whenever the Markdown of `pagemill` or `full` changes: fine-tunes depend on it.
VERSION = "2"
BUILT_IN = ("pagemill", "trafilatura", "full")
_SET_BY_US = {"filecontent", "url", "output_format", "options", "config"}


def check_converter(settings: ConverterSettings, root: Path) -> None:
    """Raises `UsageError` unless the converter can run with these options."""
    if settings.name == "trafilatura":
        _check_trafilatura_options(settings.options)
    elif settings.name not in BUILT_IN:
        user_converter(settings, root)
    elif settings.options:
        raise UsageError(f"The converter {settings.name} takes no options: remove them, or set name: trafilatura.")


def converter_version(settings: ConverterSettings, root: Path) -> str:
    """Name and version, as in the `converter` column. A user's function is versioned by its module's source."""
    if settings.name == "trafilatura":
        return trafilatura_version()
    if settings.name in BUILT_IN:
        return f"{settings.name} {VERSION}"
    return f"{settings.name} {_source_digest(settings.name, root)}"


def converter_fingerprint(settings: ConverterSettings, root: Path) -> object:
    """What the user chose. Our own version is left out, so that an upgrade redoes nothing unasked."""
    chosen: dict[str, Any] = settings.model_dump(mode="json", exclude_defaults=True) | {"name": settings.name}
    if settings.options:
        chosen["options"] = dict(sorted(chosen["options"].items()))
    if settings.name not in BUILT_IN:
        chosen["source"] = _source_digest(settings.name, root)
    return chosen


@cache
def trafilatura_version() -> str:
    return f"trafilatura {version('trafilatura')}"


@cache
def trafilatura_extract() -> Callable[..., str | None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "SOCKS support")  # It comes from a downloader that we never use.
        from trafilatura import extract
    return extract


def user_converter(settings: ConverterSettings, root: Path) -> Callable[[str, str | None], Any]:
    """The user's `module:function` with its options bound, as a function of the HTML and the URL."""
    function, signature = _import_function(settings.name, root)
    options = settings.options
    if signature is None:
        return lambda html, url: function(html, **options)
    others = list(signature.parameters.values())[1:]
    if any(other.name == "url" and other.kind is not other.POSITIONAL_ONLY for other in others):
        _check_call(settings, signature, "", **{"url": None, **options})
        return lambda html, url: function(html, **{"url": url, **options})
    second = others[0] if others and others[0].kind < inspect.Parameter.VAR_POSITIONAL else None
    if second and (second.default is second.empty or "url" in second.name) and second.name not in options:
        _check_call(settings, signature, "", None, **options)
        return lambda html, url: function(html, url, **options)
    _check_call(settings, signature, "", **options)
    return lambda html, url: function(html, **options)


def _check_call(settings: ConverterSettings, signature: inspect.Signature, /, *args: Any, **keywords: Any) -> None:
    try:
        signature.bind(*args, **keywords)
    except TypeError as error:
        raise UsageError(
            f"The converter {settings.name} must take (html) or (html, url), and its options as keywords: {error}."
        ) from error


def _check_trafilatura_options(options: dict[str, Any]) -> None:
    if not options:
        return
    parameters = inspect.signature(trafilatura_extract()).parameters
    known = sorted(set(parameters) - _SET_BY_US)
    for name, value in options.items():
        if name not in known and (name, value) != ("output_format", "markdown"):
            raise UsageError(f"trafilatura has no option {name!r} that can be set here: {_advice(name, known)}")
        if isinstance(parameters[name].default, bool) and not isinstance(value, bool):
            raise UsageError(f"The trafilatura option {name} must be true or false.")


def _advice(wrong: str, known: list[str]) -> str:
    close = get_close_matches(wrong.lower(), known, n=1)
    return f"did you mean {close[0]}?" if close else f"use one of {', '.join(known)}."


def _split(name: str) -> tuple[str, str]:
    module, _, function = name.partition(":")
    if not all(part.isidentifier() for part in [*module.split("."), *function.split(".")]):
        advice = _advice(name, [*BUILT_IN, "module:function"])
        raise UsageError(f"There is no converter named {name!r}: {advice}")
    return module, function


@cache
def _import_function(name: str, root: Path) -> tuple[Callable[..., Any], inspect.Signature | None]:
    module, attribute = _split(name)
    # The folder stays on the path, for the function may import its neighbours when it is called.
    if str(root) not in sys.path:
        sys.path.insert(0, str(root))
    importlib.invalidate_caches()
    try:
        found: Any = importlib.import_module(module)
        for part in attribute.split("."):
            found = getattr(found, part)
    except (Exception, SystemExit) as error:
        raise UsageError(
            f"The converter {name} cannot be imported from {root} ({type(error).__name__}: {error})."
        ) from error
    if not callable(found):
        raise UsageError(f"The converter {name} is not a function.")
    try:
        return found, inspect.signature(found)
    except ValueError:  # Some compiled functions declare no signature.
        return found, None


def _source_digest(name: str, root: Path) -> str:
    """Finds the module's file without running it."""
    folders: list[str] | None = [str(root), *sys.path]
    origin = None
    for part in _split(name)[0].split("."):
        spec = PathFinder.find_spec(part, folders) if folders else None
        origin = spec.origin if spec else None
        folders = list(spec.submodule_search_locations or []) if spec else None
    if not origin or not Path(origin).is_file():
        return "unversioned"
    return hashlib.sha256(Path(origin).read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:12]
