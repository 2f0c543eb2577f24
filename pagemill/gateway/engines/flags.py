"""vLLM's command-line flags as a mapping, so that one set can override another flag by flag."""

import re
from collections.abc import Iterable

from pagemill.errors import UsageError

Flags = dict[str, list[str]]  # `--name` to its values; a switch has none

_FLAG = re.compile(r"--?[A-Za-z]")
_SHORT = {
    "-q": "--quantization",
    "-tp": "--tensor-parallel-size",
    "-pp": "--pipeline-parallel-size",
    "-dp": "--data-parallel-size",
    "-O": "--optimization-level",
}


def _split(word: str) -> tuple[str, list[str]]:
    if level := re.fullmatch(r"-O(\d)", word):
        return _SHORT["-O"], [level[1]]
    name, *values = re.split(r"=|\s+", word.strip(), maxsplit=1)
    # After a dot comes a key of a JSON value, which keeps its underscores.
    head, dot, key = name.partition(".")
    return _SHORT.get(head, head.replace("_", "-")) + dot + key, values


def _subject(name: str) -> str:
    """What a flag sets: `--no-x` and `--x.key` both set `--x`."""
    return re.sub(r"^--no-", "--", name.partition(".")[0])


def parse_flags(words: Iterable[str]) -> Flags:
    """Takes `--name value`, `--name=value`, `--name_with_underscores` and vLLM's short forms. The last one wins."""
    flags: Flags = {}
    values: list[str] | None = None
    for word in words:
        if _FLAG.match(word):
            name, values = _split(word)
            flags.pop(name, None)  # A repeat moves to the end, past its `--no-` form.
            flags[name] = values
        elif values is None:
            raise UsageError("`args` must begin with a flag, as in [--max-model-len, 8192].")
        else:
            values.append(word)
    return flags


def without(flags: Flags, names: Iterable[str]) -> Flags:
    subjects = {_subject(name) for name in names}
    return {name: values for name, values in flags.items() if _subject(name) not in subjects}


def override(base: Flags, wins: Flags) -> Flags:
    return without(base, wins) | wins


def value_of(flags: Flags, name: str) -> str | None:
    return next(iter(flags.get(name, [])), None)


def number_of(flags: Flags, name: str, default: float) -> float:
    try:
        number = float(value_of(flags, name) or default)
    except ValueError:
        number = 0
    if not 0 < number < float("inf"):
        raise UsageError(f"{name} must be followed by a number above 0 in `args`.")
    return number


def render(flags: Flags) -> list[str]:
    return [word for name, values in flags.items() for word in (name, *values)]
