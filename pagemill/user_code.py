"""A user's own function or class, named `FILE.py:NAME` or `package.module:NAME`. It runs in the caller's process."""

import ast
import hashlib
import importlib
import re
import sys
import sysconfig
import threading
import traceback
from contextlib import suppress
from functools import lru_cache, reduce
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from pagemill.errors import UsageError

_REFERENCE = re.compile(r"(?!\s*\{)(?P<module>.+\.py|[\w.]+):(?P<name>[^\W\d][\w.]*)")
_NOT_THE_USERS = (str(Path(__file__).parent), sysconfig.get_path("stdlib"), "<frozen")
_loaded: dict[Path, str] = {}  # the version of each file that has been run
_folders: set[str] = set()  # that were put on the path here
_loading = threading.RLock()


def is_reference(text: str) -> bool:
    return bool(_REFERENCE.fullmatch(text))


def load(reference: str, root: Path) -> Any:
    """A file that has changed since it was last run is run again."""
    module, name = _split(reference)
    file = _file(module, root)
    if module.endswith(".py") and not file:
        raise UsageError(f"There is no file {root / module}; its path starts from the project file.")
    try:
        with _loading:
            # The folder stays on the path, for the code may import its neighbours when it is called.
            if (folder := str(file.parent if file and module.endswith(".py") else root)) not in sys.path:
                sys.path.append(folder)
                _folders.add(folder)
            _put_other_projects_behind(folder, _with_neighbours(file) if file and module.endswith(".py") else [])
            importlib.invalidate_caches()
            found = _run(file) if file and module.endswith(".py") else importlib.import_module(module)
    except (Exception, SystemExit) as error:
        raise UsageError(f"{module} cannot be loaded ({blamed(error)}); mend it.") from error
    try:
        return reduce(getattr, name.split("."), found)
    except AttributeError:
        raise UsageError(f"{module} has no `{name}`; check the name after the colon.") from None


def version(reference: str, root: Path) -> str:
    """It changes with the file, and with those beside it that it imports. Nothing is run."""
    file = _file(_split(reference)[0], root)
    return f"{reference} {_digest(_with_neighbours(file)) if file else 'unversioned'}"


def blamed(error: BaseException) -> str:
    """Such as `steps.py, line 7: KeyError: 'total'`: the last line of the user's own that it passed through."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"{Path(error.filename).name}, line {error.lineno}: SyntaxError: {error.msg}"
    frames = [one for one in traceback.extract_tb(error.__traceback__) if not one.filename.startswith(_NOT_THE_USERS)]
    own = [one for one in frames if "site-packages" not in one.filename] or frames[:1]
    place = f"{Path(own[-1].filename).name}, line {own[-1].lineno}: " if own else ""
    return f"{place}{type(error).__name__}: {error}"


def _split(reference: str) -> tuple[str, str]:
    if not (found := _REFERENCE.fullmatch(reference)):
        raise UsageError(f"`{reference}` names no code; write FILE.py:NAME or package.module:NAME.")
    return found["module"], found["name"]


def _file(module: str, root: Path) -> Path | None:
    if module.endswith(".py"):
        file = (root / Path(module).expanduser()).resolve()
        return file if file.is_file() else None
    folders, origin = [*sys.path, str(root)], None
    for part in module.split("."):
        spec = PathFinder.find_spec(part, folders) if folders else None
        origin, folders = spec and spec.origin, list(spec.submodule_search_locations or []) if spec else []
    return Path(origin) if origin and origin.endswith(".py") else None


@lru_cache(maxsize=64)
def _imported(source: bytes) -> list[str]:
    """Each module that it may import, as a path without its suffix."""
    names = []
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names += (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                names += (f"{node.module or ''}.{last}" for last in ("", *(alias.name for alias in node.names)))
    return [name.strip(".").replace(".", "/") for name in names if name.strip(".")]


def _with_neighbours(file: Path) -> list[Path]:
    files = [file]
    for one in files:  # The list grows meanwhile.
        for name in _imported(one.read_bytes()):
            near = (folder / f"{name}{end}" for folder in (one.parent, file.parent) for end in (".py", "/__init__.py"))
            files += [path for path in dict.fromkeys(near) if path not in files and path.is_file()]
    return files


def _digest(files: list[Path]) -> str:
    return hashlib.sha256(b"\0".join(file.read_bytes().replace(b"\r\n", b"\n") for file in files)).hexdigest()[:12]


def _put_other_projects_behind(folder: str, files: list[Path]) -> None:
    """Two projects in one process may each have a models.py, and each must import its own."""
    others = _folders - {folder}
    sys.path.sort(key=others.__contains__)
    for file in files:
        holder = _file_of(sys.modules.get(file.stem))
        if holder and holder != file and str(holder.parent) in others:
            del sys.modules[file.stem]
            _loaded.pop(holder, None)


def _run(file: Path) -> ModuleType:
    """Under its own name where that is free, so that a neighbour which imports it gets the same classes."""
    files, name = _with_neighbours(file), file.stem
    digest = _digest(files)
    if (name in sys.modules and _file_of(sys.modules[name]) != file) or name in sys.stdlib_module_names:
        name = f"{name}_{hashlib.sha256(bytes(file)).hexdigest()[:8]}"
    if name in sys.modules and _loaded.setdefault(file, digest) == digest:
        return sys.modules[name]
    for stale in [key for key, one in [*sys.modules.items()] if _file_of(one) in files] if file in _loaded else ():
        del sys.modules[stale]
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(file)
    try:  # From the source, as cached bytecode misses an edit of the same length within a second.
        exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    _loaded[file] = digest
    return module


def _file_of(module: Any) -> Path | None:
    file = getattr(module, "__dict__", {}).get("__file__")
    return Path(file) if isinstance(file, str) else None
