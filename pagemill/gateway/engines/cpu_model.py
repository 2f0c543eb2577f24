"""A transformers model on the CPU, with decoding constrained by xgrammar."""

import copy
import io
import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jinja2
import torch
import transformers
import xgrammar
from PIL import Image

from pagemill.errors import UsageError
from pagemill.gateway.engines.chat import ChatRequest, ReplyText, RequestError, Step, TokenizeRequest, number_runs_on
from pagemill.gateway.engines.cpu_speed import TextRunner, pack_weights, tune_torch
from pagemill.gateway.engines.resolve import Model
from pagemill.gateway.tokens import LOWEST_LOGPROB

# A CPU reads a prompt slowly, so a longer one would not be answered within the request's time limit.
_DEFAULT_CONTEXT_TOKENS = 4096
_DEFAULT_IMAGE_EDGE = 1024
_MAX_CHARACTERS_PER_TOKEN = 128
_MAX_IMAGE_PIXELS = 50_000_000
_GRAMMAR_CACHE_BYTES = 256 * 2**20
# A model that takes more inputs than these places its tokens by the image's shape, so its cache cannot be shared.
_PLAIN_INPUTS = {"input_ids", "attention_mask", "pixel_values", "pixel_attention_mask"}


class AbortedError(Exception):
    """The client has gone."""


@dataclass(frozen=True)
class Prompt:
    inputs: dict[str, Any]
    images: list[bytes]
    grammar: xgrammar.CompiledGrammar | None = None

    @property
    def tokens(self) -> list[int]:
        return self.inputs["input_ids"][0].tolist()


def _torch_dtype(name: str) -> torch.dtype:
    """16-bit arithmetic is faster only on a CPU that has instructions for it."""
    if name == "auto":
        name = "bfloat16" if torch.cpu._is_avx512_bf16_supported() else "float32"
    return torch.bfloat16 if name == "bfloat16" else torch.float32


def _open_image(data: bytes) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(data))
        if image.width * image.height > _MAX_IMAGE_PIXELS:
            raise ValueError(f"it has more than {_MAX_IMAGE_PIXELS:,} pixels")
        return image.convert("RGB")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise RequestError(f"Failed to load image: {error}", "image_url") from error


class CpuModel:
    """`generate` must be called from one thread at a time."""

    def __init__(
        self,
        name: str,
        *,
        revision: str | None = None,
        tokenizer: str | None = None,
        tokenizer_revision: str | None = None,
        context_tokens: int | None = None,
        dtype: str = "auto",
        text_only: bool = False,
        image_edge: int | None = None,
    ) -> None:
        tune_torch()
        config = transformers.AutoConfig.from_pretrained(name, revision=revision)
        limit = Model(name, revision, config.to_dict()).context_tokens or _DEFAULT_CONTEXT_TOKENS
        self.context_tokens = min(limit, context_tokens or _DEFAULT_CONTEXT_TOKENS)

        source, source_revision = tokenizer or name, tokenizer_revision or (None if tokenizer else revision)
        self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(source, revision=source_revision)
        sees = hasattr(config, "vision_config")
        self._processor: Any = None
        if sees and not text_only:
            self._processor = transformers.AutoProcessor.from_pretrained(source, revision=source_revision)
            if hasattr(self._processor.image_processor, "do_image_splitting"):
                self._processor.image_processor.size = {"longest_edge": image_edge or _DEFAULT_IMAGE_EDGE}
        if not (self._processor or self.tokenizer).chat_template:
            raise UsageError(f"The model {name} has no chat template; use an instruction-tuned model.")

        loader = transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM
        self._model: Any = loader.from_pretrained(name, revision=revision, dtype=_torch_dtype(dtype))
        pack_weights(self._model)
        self._sees, self._runner = sees, TextRunner(self._model)
        ends = self._model.generation_config.eos_token_id
        ends = [*(ends if isinstance(ends, list) else [ends]), self.tokenizer.eos_token_id]
        self.end_tokens = sorted({token for token in ends if token is not None})
        vocabulary = xgrammar.TokenizerInfo.from_huggingface(
            self.tokenizer, vocab_size=config.get_text_config().vocab_size, stop_token_ids=self.end_tokens
        )
        self.token_bytes: list[bytes] = vocabulary.decoded_vocab
        self._compiler = xgrammar.GrammarCompiler(
            vocabulary, max_threads=torch.get_num_threads(), cache_limit_bytes=_GRAMMAR_CACHE_BYTES
        )
        self._last_image: tuple[Any, Any] = (None, None)
        self._abort = threading.Event()
        for layers in self._model.modules():
            for layer in layers if isinstance(layers, torch.nn.ModuleList) else ():
                layer.register_forward_pre_hook(self._stop_if_aborted)

    def _stop_if_aborted(self, *_: Any) -> None:
        if self._abort.is_set():
            raise AbortedError

    def _render(self, request: TokenizeRequest) -> str:
        messages = [
            {
                "role": message.role,
                "content": [{"type": "text", "text": p.text} if p.type == "text" else {"type": "image"} for p in parts]
                if self._sees
                else "\n".join(part.text for part in parts),
            }
            for message in request.messages
            for parts in [message.parts]
        ]
        options = (request.chat_template_kwargs or {}) | {"add_generation_prompt": request.add_generation_prompt}
        return (self._processor or self.tokenizer).apply_chat_template(messages, **options | {"tokenize": False})

    def encode(self, request: TokenizeRequest) -> Prompt:
        images = request.images()
        if images and not self._processor:
            raise RequestError("This model reads no images; use a vision model.", "image_url")
        options = {"return_tensors": "pt", "add_special_tokens": not request.messages}
        try:
            text = self._render(request) if request.messages else request.prompt
            text = text.encode(errors="replace").decode()  # The tokenizer refuses half a surrogate pair.
            if images:
                inputs = self._processor(text=text, images=[_open_image(image) for image in images], **options)
            else:
                inputs = self.tokenizer(text, **options)
        except (ValueError, TypeError, jinja2.TemplateError) as error:
            raise RequestError(f"The model cannot take these messages: {error}", "messages") from error
        return Prompt(dict(inputs), images)

    def _too_long(self, size: str, param: str) -> RequestError:
        return RequestError(
            f"This model's maximum context length is {self.context_tokens} tokens. However, your prompt contains "
            f"{size}, which leaves no room for a reply.",
            param,
        )

    def prepare(self, request: ChatRequest) -> Prompt:
        """Everything that can refuse a request, so that it is refused before its reply starts."""
        characters = sum(len(part.text) for message in request.messages for part in message.parts)
        if characters > self.context_tokens * _MAX_CHARACTERS_PER_TOKEN:
            raise self._too_long(f"{characters} characters", "input_text")
        prompt = self.encode(request)
        if (count := len(prompt.tokens)) >= self.context_tokens:
            raise self._too_long(f"{count} input tokens", "input_tokens")
        if (schema := request.reply_schema()) is None:
            return prompt
        try:
            grammar = self._compiler.compile_json_schema(json.dumps(schema), any_whitespace=False)
        except (RuntimeError, ValueError) as error:
            raise RequestError(f"The JSON schema cannot be enforced: {error}", "response_format") from error
        return Prompt(prompt.inputs, prompt.images, grammar)

    def _past_the_image(self, prompt: Prompt) -> dict[str, Any]:
        """The inputs with the image already read, which the next question on the same image need not do again."""
        tokens, marker = prompt.tokens, getattr(self._model.config, "image_token_id", None)
        if not prompt.images or marker not in tokens or not set(prompt.inputs) <= _PLAIN_INPUTS:
            return prompt.inputs
        end = len(tokens) - tokens[::-1].index(marker)
        text = {name: prompt.inputs[name] for name in ("input_ids", "attention_mask")}
        if self._last_image[0] != (key := (tokens[:end], prompt.images)):
            head = prompt.inputs | {name: tensor[:, :end] for name, tensor in text.items()}
            self._last_image = key, self._model(**head, use_cache=True, logits_to_keep=1).past_key_values
        return text | {"past_key_values": copy.deepcopy(self._last_image[1])}

    @torch.inference_mode()
    def generate(
        self, request: ChatRequest, prompt: Prompt, emit: Callable[[Step], None], abort: threading.Event
    ) -> None:
        """Emits each token as it is chosen. Raises `AbortedError` within one layer's time of `abort` being set."""
        self._abort = abort
        # As in vLLM, a reply is clamped to the room that the prompt leaves.
        room = self.context_tokens - len(prompt.tokens)
        room = min(room, request.max_completion_tokens or request.max_tokens or room)
        decoding = _Decoding(self, request, prompt.grammar, room, emit)
        sampling: dict[str, Any] = {"do_sample": False}
        if (request.temperature or 0) > 1e-5:
            sampling = {"do_sample": True, "temperature": request.temperature, "top_p": request.top_p or 1.0}
        elif self._runner.usable and not self._sees and request.repetition_penalty in (None, 1):
            return self._runner.run(prompt.tokens, decoding.choose, decoding.forced)
        if request.seed is not None:
            torch.manual_seed(request.seed)
        self._model.generate(
            **self._past_the_image(prompt),
            **sampling,
            repetition_penalty=request.repetition_penalty or 1.0,
            max_new_tokens=room,
            use_cache=True,
            eos_token_id=self.end_tokens,
            pad_token_id=self.end_tokens[0],
            logits_processor=[decoding.constrain],
            stopping_criteria=[decoding.take],
        )


class _Decoding:
    """The state of one reply. transformers calls `constrain` before it picks a token and `take` after."""

    def __init__(
        self,
        model: CpuModel,
        request: ChatRequest,
        grammar: xgrammar.CompiledGrammar | None,
        room: int,
        emit: Callable[[Step], None],
    ) -> None:
        self._model, self._room, self._emit = model, room, emit
        self._alternatives = request.top_logprobs or 0
        self._matcher = xgrammar.GrammarMatcher(grammar) if grammar else None
        self._text = ReplyText(request.stop or [])
        self._tokens: list[int] = []
        self._number_runs_on = False
        self._logprobs = torch.empty(0)

    def constrain(self, _: torch.Tensor | None, scores: torch.Tensor) -> torch.Tensor:
        if self._matcher:
            mask = xgrammar.allocate_token_bitmask(1, scores.shape[-1])
            self._matcher.fill_next_token_bitmask(mask)
            xgrammar.apply_token_bitmask_inplace(scores, mask, backend="cpu")
            if self._number_runs_on:
                longer = [
                    token for token, data in enumerate(self._model.token_bytes) if data and data[0] in b"0123456789eE"
                ]
                scores[0, longer] = -torch.inf
        self._logprobs = scores[0].log_softmax(-1)  # after the mask, as in vLLM
        return scores

    def _describe(self, token: int) -> dict[str, Any]:
        data = self._model.token_bytes[token]
        logprob = max(float(self._logprobs[token]), LOWEST_LOGPROB)
        return {"token": data.decode(errors="replace"), "logprob": logprob, "bytes": list(data)}

    def take(self, sequence: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
        return torch.tensor([self._accept(int(sequence[0, -1]))])

    def choose(self, scores: torch.Tensor) -> int | None:
        token = int(self.constrain(None, scores).argmax())
        return None if self._accept(token) else token

    def forced(self) -> list[int]:
        try:
            text = self._matcher.find_jump_forward_string() if self._matcher else ""
        except UnicodeDecodeError:  # It begins inside a character.
            return []
        return self._model.tokenizer.encode(text, add_special_tokens=False) if len(text) > 1 else []

    def _accept(self, token: int) -> bool:
        """Whether it ends the reply."""
        self._tokens.append(token)
        if self._matcher:
            self._matcher.accept_token(token)
        ended, full = token in self._model.end_tokens, len(self._tokens) >= self._room
        so_far = self._model.tokenizer.decode(
            self._tokens[:-1] if ended else self._tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        self._number_runs_on = number_runs_on(so_far)
        text = self._text.advance(so_far, ended or full)
        reason = "stop" if ended or self._text.stopped else "length" if full else None
        others = [self._describe(other) for other in self._logprobs.topk(self._alternatives).indices.tolist()]
        self._emit(Step(text, self._describe(token) | {"top_logprobs": others}, reason))
        return reason is not None
