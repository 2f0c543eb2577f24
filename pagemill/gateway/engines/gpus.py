"""The NVIDIA GPUs of this machine: which there are, who holds their memory, and which replica gets which."""

import csv
import os
import re
import shutil
import subprocess
from dataclasses import dataclass

from pagemill.errors import ServerError, UsageError

_TIMEOUT_S = 30
_GPU_FIELDS = "index,uuid,name,memory.total,memory.free,driver_version"
# For drivers that are too old to report the compute capability.
_CAPABILITY_BY_NAME = {r"\bV100": 7.0, r"\bT4\b|RTX 20\d\d": 7.5, r"\bA(100|30)\b": 8.0, r"\bA(10|40)G?\b|RTX 30": 8.6}


class DriverError(ServerError):
    """NVIDIA's tools are installed and cannot reach a GPU."""


@dataclass(frozen=True)
class Gpu:
    index: str
    uuid: str
    name: str
    total_mib: float | None  # None where the GPU shares the machine's memory
    free_mib: float | None
    driver: str
    capability: float | None

    @property
    def has_bfloat16(self) -> bool:
        return self.capability is None or self.capability >= 8.0

    @property
    def has_fp8(self) -> bool:
        return self.capability is None or self.capability >= 8.9


def _query(what: str) -> list[list[str]]:
    try:
        done = subprocess.run(
            ["nvidia-smi", what, "--format=csv,noheader,nounits"], capture_output=True, text=True, timeout=_TIMEOUT_S
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = str(error)
    else:
        said = (done.stdout + done.stderr).strip()
        if "No devices were found" in said:
            return []
        if done.returncode == 0:
            return [row for row in csv.reader(done.stdout.splitlines(), skipinitialspace=True) if len(row) > 1]
        cause = said.splitlines()[0].rstrip(".") if said else f"exit status {done.returncode}"
    raise DriverError(
        f"The NVIDIA driver does not work (nvidia-smi: {cause}); repair it, "
        'or set `engine: embedded` or CUDA_VISIBLE_DEVICES="" to run on the CPU.'
    )


def _number(text: str) -> float | None:
    found = re.match(r"\d+(\.\d+)?", text)
    return float(found[0]) if found else None


def _gpu(row: list[str]) -> Gpu:
    index, uuid, name, total, free, driver, capability = [*row, *[""] * 7][:7]
    guess = next((known for pattern, known in _CAPABILITY_BY_NAME.items() if re.search(pattern, name)), None)
    return Gpu(index, uuid, name, _number(total), _number(free), driver, _number(capability) or guess)


def _allowed() -> list[str] | None:
    """The entries of CUDA_VISIBLE_DEVICES, or None where it is not set."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return None if listed is None else [name for part in listed.split(",") if (name := part.strip()) not in ("", "-1")]


def find_gpu(gpus: list[Gpu], name: str) -> Gpu | None:
    """By index, or by the start of its UUID."""
    return next((gpu for gpu in gpus if name == gpu.index or (name[:4] == "GPU-" and gpu.uuid.startswith(name))), None)


def visible_gpus() -> list[Gpu]:
    """The GPUs that CUDA_VISIBLE_DEVICES allows, in its order. Raises `DriverError`."""
    allowed = _allowed()
    if allowed == [] or not shutil.which("nvidia-smi"):
        return []
    try:
        rows = _query(f"--query-gpu={_GPU_FIELDS},compute_cap")
    except DriverError:
        rows = _query(f"--query-gpu={_GPU_FIELDS}")
    gpus = [_gpu(row) for row in rows]
    if allowed is None:
        return gpus
    # A MIG slice is not in the listing, and is of the same kind as the card that it is cut from.
    slices = [Gpu(name, name, gpu.name, None, None, gpu.driver, gpu.capability) for gpu in gpus[:1] for name in allowed]
    gpus += [part for part in slices if part.uuid.startswith("MIG-")]
    return [gpu for name in allowed if (gpu := find_gpu(gpus, name))]


def memory_holders(gpu: Gpu) -> list[str]:
    """The processes on this GPU, largest first, in words. Inside a container those of other containers are hidden."""
    try:
        rows = _query("--query-compute-apps=gpu_uuid,pid,process_name,used_memory")
    except DriverError:
        return []
    ours = sorted((row for row in rows if row[0] == gpu.uuid and len(row) >= 4), key=lambda r: -(_number(r[-1]) or 0))
    return [f"{row[2]} (pid {row[1]}, {_number(row[-1]) or 0:,.0f} MiB)" for row in ours]


def _chunks(names: list[str], size: int) -> list[list[str]]:
    return [names[start : start + size] for start in range(0, len(names), size)]


def _chosen_groups(chosen: list[int | str | list[int | str]], replicas: int) -> list[list[str]]:
    groups = [
        [str(part).strip() for part in (entry if isinstance(entry, list) else str(entry).split(","))]
        for entry in chosen
    ]
    if all(len(group) == 1 for group in groups) and len(groups) % replicas == 0:
        return _chunks([group[0] for group in groups], len(groups) // replicas)
    if len(groups) != replicas or len({len(group) for group in groups}) != 1 or not groups[0]:
        raise UsageError(
            f"`gpus` must give each of the {replicas} replicas one GPU or a group of the same size, "
            "as in [0, 1] or [[0, 1], [2, 3]] for `replicas: 2`."
        )
    return groups


def assign_gpus(
    chosen: list[int | str | list[int | str]] | None, replicas: int, per_replica: int, gpus: list[Gpu]
) -> list[list[str]]:
    """The GPUs of each replica. Where none can be seen, the command may still reach some, so numbers go unchecked."""
    if chosen:
        groups = _chosen_groups(chosen, replicas)
        for name in (name for group in groups for name in group):
            if gpus and not find_gpu(gpus, name) and not name.startswith("MIG-"):
                usable = ", ".join(gpu.index for gpu in gpus)
                raise UsageError(f"`gpus` names GPU {name}, which is absent or hidden; choose from {usable}.")
        return groups
    needed = replicas * per_replica
    if not gpus and (replicas == 1 or _allowed() == []):
        return [[] for _ in range(replicas)]
    names = [gpu.index for gpu in gpus] or _allowed() or [str(index) for index in range(needed)]
    if len(names) < needed:
        raise UsageError(
            f"`replicas: {replicas}` needs {needed} GPUs and {len(names)} can be used here; lower it, "
            "or share a GPU with `gpus` and `gpu_memory_utilization`."
        )
    return _chunks(names[:needed], per_replica)
