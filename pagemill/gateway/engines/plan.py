"""How each replica of a server is started."""

import os
from typing import Any

from pydantic import BaseModel

from pagemill.gateway.engines.needs import has_cuda_compiler

VLLM_MEMORY_SHARE = 0.92

_NO_TELEMETRY = {"VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
_SYSTEM_FOLDERS = ("/bin", "/usr/bin")  # Put first, they would change which program `env vllm` runs.


class Launch(BaseModel):
    """It holds no secret."""

    engine: str  # vllm, embedded or command
    program: list[str]
    model: str
    model_name: str  # the name that it answers to
    flags: list[str]
    keyed_flags: list[str]  # those that the keys of its stored replies are made from
    cwd: str  # Start each replica here: relative paths in `command` and `args` depend on it.
    gpu_groups: list[list[str]]  # one for each replica
    gpu_memory_share: float = VLLM_MEMORY_SHARE
    fits_memory: bool = False  # The user named no share, so it follows what is free.
    # The gateway's limit for each replica, in place of the setting. The embedded engine answers one request at a
    # time, and requests queued inside it would time out; a profile or `args` can also set the number of sequences.
    max_in_flight: int
    manifest: dict[str, Any]
    notices: list[str] = []  # what was decided for the user

    @property
    def replicas(self) -> int:
        return len(self.gpu_groups)

    def argv(self, replica: int, port: int, memory_share: float | None = None) -> list[str]:
        """Of two flags with one name, vLLM takes the last."""
        fitted = (
            [] if memory_share in (None, self.gpu_memory_share) else ["--gpu-memory-utilization", str(memory_share)]
        )
        return [*self.program, self.model, "--port", str(port), *self.flags, *fitted]

    def gpus(self, replica: int) -> list[str]:
        return self.gpu_groups[replica]

    def env(self, replica: int) -> dict[str, str]:
        """What to add to the environment."""
        env = dict(_NO_TELEMETRY)
        if gpus := self.gpus(replica):
            # Left alone, CUDA numbers the GPUs by speed, and not as nvidia-smi does.
            env |= {"CUDA_VISIBLE_DEVICES": ",".join(gpus), "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
        if self.engine == "embedded":
            return env
        if (folder := os.path.dirname(self.program[0])) not in _SYSTEM_FOLDERS:  # vLLM runs the ninja beside it.
            env["PATH"] = os.pathsep.join([folder, os.environ.get("PATH", os.defpath)])
        if "VLLM_USE_FLASHINFER_SAMPLER" not in os.environ and not has_cuda_compiler():
            env["VLLM_USE_FLASHINFER_SAMPLER"] = "0"  # That sampler is compiled as the model loads.
        return env
