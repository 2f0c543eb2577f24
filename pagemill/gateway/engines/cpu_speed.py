"""What makes a transformers model several times as fast on a CPU. None of it changes what the model computes."""

import inspect
import os
from collections.abc import Callable
from functools import partial
from itertools import takewhile
from operator import eq
from typing import Any

import torch
import transformers
from transformers.integrations.sdpa_attention import sdpa_attention_forward

# A prompt is always read in these steps, so that a reply does not depend on what was in the cache.
_STEP_TOKENS = 128
_GUESS_TOKENS = 11  # Checking so many costs little more than writing one.


def _float32_attention(module: Any, query: Any, key: Any, value: Any, mask: Any, **options: Any) -> tuple[Any, None]:
    """For one new token, torch's CPU attention takes ten times as long in bfloat16 as in float32."""
    mask = mask.float() if mask is not None and mask.is_floating_point() else mask
    output, _ = sdpa_attention_forward(module, query.float(), key.float(), value.float(), mask, **options)
    return output.to(query.dtype), None


def tune_torch() -> None:
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():  # torch would let MKL_NUM_THREADS win.
        torch.set_num_threads(max(1, int(threads)))
    os.environ.setdefault("TRANSFORMERS_SDPA_FORCE_GQA", "1")  # or the cache is copied for each head
    transformers.AttentionInterface.register("sdpa", _float32_attention)


def _packed_linear(weight: torch.Tensor, bias: torch.Tensor | None, values: torch.Tensor) -> torch.Tensor:
    return torch.ops.mkldnn._linear_pointwise(values, weight, bias, "none", [], "")


def pack_weights(model: Any) -> None:
    """oneDNN would otherwise lay out each bfloat16 matrix again for every token."""
    if model.dtype == torch.bfloat16 and torch.cpu._is_avx512_bf16_supported():
        for layer in model.modules():
            if type(layer) is torch.nn.Linear and layer.weight.dtype == torch.bfloat16:
                packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach())
                layer.forward = partial(_packed_linear, packed, layer.bias)  # pyright: ignore[reportAttributeAccessIssue]


def copied_next(tokens: list[int]) -> list[int]:
    """What last followed the newest tokens: an extracted value is mostly copied from its page."""
    places = [at for at in range(len(tokens) - 1) if tokens[at] == tokens[-1]]
    for length in (3, 2, 1):
        for at in reversed(places):
            if tokens[max(0, at + 1 - length) : at + 1] == tokens[-length:]:
                return tokens[at + 1 : at + 1 + _GUESS_TOKENS]
    return []


class TextRunner:
    """Greedy decoding that keeps the start of the last prompt, and checks several guessed tokens in one pass."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._read: list[int] = []  # whole steps of the last prompt
        self._cache = transformers.DynamicCache(config=model.config)
        self._cache_name = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
        # Other kinds of cache cannot take a wrong guess back.
        self.usable = all(type(layer) is transformers.DynamicLayer for layer in self._cache.layers)

    def _scores(self, tokens: list[int], last: int) -> torch.Tensor:
        options = {self._cache_name: self._cache, "use_cache": True, "logits_to_keep": last}
        return self._model(torch.tensor([tokens]), **options).logits[0].float()

    def _keep(self, count: int) -> None:
        for layer in self._cache.layers:  # After an abort, some are longer than others.
            layer.crop(count - layer.get_seq_length())  # pyright: ignore[reportAttributeAccessIssue]

    def _read_prompt(self, prompt: list[int]) -> torch.Tensor:
        shared = len(list(takewhile(bool, map(eq, self._read, prompt[:-1]))))
        self._read = prompt[: shared - shared % _STEP_TOKENS]
        self._keep(len(self._read))
        while len(prompt) - len(self._read) > _STEP_TOKENS:
            step = prompt[len(self._read) :][:_STEP_TOKENS]
            self._scores(step, 1)
            self._read += step
        return self._scores(prompt[len(self._read) :], 1)

    def run(
        self, prompt: list[int], choose: Callable[[torch.Tensor], int | None], forced: Callable[[], list[int]]
    ) -> None:
        """`choose` gives the token for these scores, or None at the end. `forced` is what the grammar needs next."""
        tokens, guesses, scores = list(prompt), [], self._read_prompt(prompt)
        while True:
            for row, guess in zip(scores, [*guesses, None], strict=True):
                if (token := choose(row[None])) is None:
                    return
                tokens.append(token)
                if token != guess:
                    break
            self._keep(len(tokens) - 1)
            guesses = forced()[:_GUESS_TOKENS] or copied_next(tokens)
            scores = self._scores([tokens[-1], *guesses], len(guesses) + 1)
