"""The page of profiles, from their flags."""

import shlex
from collections.abc import Iterator

from pagemill.gateway.engines.profiles import PROFILES

_INTRODUCTION = """\
A profile is a set of flags for vLLM. [Engines](engines.md#profiles) says which is the default, and how it bends to the
GPU and the model. Every server also gets `--host 127.0.0.1` and `--max-num-seqs`. The profile `none` adds nothing."""


def profiles_page() -> Iterator[str]:
    yield from ("# Profiles", _INTRODUCTION)
    for name, flags in PROFILES.items():
        if lines := "\n".join(shlex.join([flag, *values]) for flag, values in flags.items()):
            yield from (f"## {name}", f"```text\n{lines}\n```")
