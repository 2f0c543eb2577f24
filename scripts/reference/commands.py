"""The page of commands, from their help."""

from collections.abc import Iterator
from enum import Enum
from typing import Any

import typer

from pagemill.pipelines.cli.main import app
from scripts.reference.markdown import anchor, table

_INTRODUCTION = """\
Every command takes `--help`, and `--verbose`, which shows tracebacks and Dagster's log. Those that read a project take
`--project FILE` or `PAGEMILL_PROJECT`, and otherwise look in the current folder.

The exit status is 0 when done with every check passed, 1 when a run or a check failed, 2 for a wrong call or project
file, and 130 after Ctrl-C."""


def commands(group: Any = None, name: str = "pagemill") -> Iterator[tuple[str, Any]]:
    for word, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} {word}")
        else:
            yield f"{name} {word}", command


def commands_page() -> Iterator[str]:
    found = dict(commands())
    yield from ("# Commands", _INTRODUCTION)
    summaries = ([f"[`{name}`](#{anchor(name)})", one.get_short_help_str(100)] for name, one in found.items())
    yield table(["command", "does"], summaries)
    for name, command in found.items():
        parameters = [one for one in command.params if one.name != "project"]
        usage = [_argument(one) for one in parameters if one.param_type_name == "argument"]
        yield from (f"## {name}", f"`{' '.join([name, *usage])}`", command.help)
        if parameters:
            yield table(["takes", "default", "meaning"], map(_row, parameters))


def _argument(argument: Any) -> str:
    word = (argument.metavar or argument.name.upper()).strip("[].") + "..." * (argument.nargs == -1)
    return word if argument.required else f"[{word}]"


def _flags(option: Any) -> str:
    kind = option.type_descriptor.annotation
    choices = isinstance(kind, type) and issubclass(kind, Enum) and "|".join(one.value for one in kind)
    value = "" if option.is_flag else option.metavar or choices or ("N" if kind in (int, float) else "VALUE")
    return f"{', '.join(option.opts)} {value}".strip()


def _row(parameter: Any) -> list[str]:
    name = _argument(parameter).strip("[]") if parameter.param_type_name == "argument" else _flags(parameter)
    has_default = not (parameter.default is None or parameter.default is False or parameter.default == "")
    default = f"`{parameter.default}`" if has_default else "required" * parameter.required
    notes = [
        parameter.help,
        parameter.multiple and "May be repeated.",
        parameter.envvar and f"Or `{parameter.envvar}`.",
    ]
    return [f"`{name}`", default, " ".join(filter(None, notes))]
