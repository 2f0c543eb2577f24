"""The makes of server that Pagemill knows, and how they differ."""

from dataclasses import dataclass, field
from typing import Any

_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}


@dataclass(frozen=True, eq=False)
class Make:
    free_health: bool = False  # Behind LiteLLM, each look at /health is a paid request to every model.
    no_thinking: dict[str, Any] = field(default_factory=dict)  # vLLM's own way is in the request already
    more_context: str = "give the model a longer context"


VLLM = Make(free_health=True)
SGLANG = Make(True, _NO_THINKING, "start SGLang with a larger --context-length")
LLAMA_CPP = Make(True, _NO_THINKING, "start llama-server with a larger --ctx-size")
OLLAMA = Make(False, {"reasoning_effort": "none"}, "start Ollama with a larger OLLAMA_CONTEXT_LENGTH, such as 32768")
HOSTED = Make()  # and any that is not known

_BY_OWNER = {"vllm": VLLM, "pagemill": VLLM, "sglang": SGLANG, "llamacpp": LLAMA_CPP, "library": OLLAMA}


def make_of(models: list[dict[str, Any]]) -> Make:
    """From the cards of /v1/models."""
    return next((make for model in models if (make := _BY_OWNER.get(str(model.get("owned_by"))))), HOSTED)
