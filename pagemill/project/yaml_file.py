"""YAML as people write it, with the line of every key."""

import os
import re
from pathlib import Path
from typing import Any

import yaml

from pagemill.decoding import plain_newlines, to_text
from pagemill.errors import UsageError

MAX_BYTES = 1_000_000
MAX_NODES = 100_000
MAX_DEPTH = 100
Place = tuple[str | int, ...]
_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)(?::-([^}]*))?\}")


class _Loader(yaml.SafeLoader):
    """Dates and `no` stay text, as in JSON: a schema's enum may hold either."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if not tag.endswith((":timestamp", ":bool"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


_Loader.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile("^(?:true|false)$", re.IGNORECASE), list("tTfF"))
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^-?\d+(\.\d+)?[eE][-+]?\d+$"), list("-0123456789")
)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path} cannot be read ({error.strerror}); check the path.") from error
    if len(data) > MAX_BYTES:
        raise UsageError(f"{path} is over the limit of {MAX_BYTES:,} bytes; check that it is the right file.")
    if "\0" in (text := to_text(data)):
        raise UsageError(f"{path} is not a text file: save it as UTF-8.")
    return plain_newlines(text)


class YamlFile:
    def __init__(self, path: Path, expand: bool = True) -> None:
        self.path, self._expand = path, expand
        self._lines: dict[Place, int] = {}
        try:
            self._loader = _Loader(read_text(path))
            root = self._loader.get_single_node()
            self.data: Any = self._build(root, ()) if root else None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            advice = "indent with spaces, not tabs" if "'\\t'" in str(error.problem) else "check its indent and quotes"
            raise UsageError(f"{path.name}, line {line}: this is not YAML ({error.problem}); {advice}.") from error
        except (yaml.YAMLError, RecursionError, ValueError) as error:
            raise UsageError(f"{path.name} is not YAML ({str(error).splitlines()[0]}); check the file.") from error

    def error(self, place: Place, message: str) -> UsageError:
        while place and place not in self._lines:
            place = place[:-1]
        return UsageError(f"{self.path.name}, line {self._lines.get(place, 1)}: {message}")

    def _build(self, node: yaml.Node, place: Place) -> Any:
        self._lines.setdefault(place, node.start_mark.line + 1)
        if len(self._lines) > MAX_NODES or len(place) > MAX_DEPTH:
            raise self.error(place, f"this is past {MAX_NODES:,} values or {MAX_DEPTH} levels; make it smaller.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            return [self._build(item, (*place, index)) for index, item in enumerate(node.value)]
        value = self._loader.construct_object(node)
        if isinstance(value, str) and self._expand:
            return _VARIABLE.sub(lambda found: self._variable(found, place), value)
        return value

    def _mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, Any]:
        seen: set[str] = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise UsageError(f"{self.path.name}, line {key.start_mark.line + 1}: `{key.value}` is given twice.")
            seen.add(str(key.value))
        self._loader.flatten_mapping(node)
        node.value = list({str(key.value): (key, value) for key, value in node.value}.values())
        self._lines.update({(*place, str(key.value)): key.start_mark.line + 1 for key, _ in node.value})
        return {str(key.value): self._build(value, (*place, str(key.value))) for key, value in node.value}

    def _variable(self, found: re.Match[str], place: Place) -> str:
        escaped, name, default = found.groups()
        if escaped:
            return found.group()[1:]
        value = os.environ.get(name, default)
        if value is None:
            raise self.error(place, f"the environment variable {name} is not set; set it, or write $${{{name}}}.")
        return value
