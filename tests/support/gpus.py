"""A stand-in for nvidia-smi, for tests of what Pagemill decides from the hardware."""

import json
import os
import sys

# name, compute capability, MiB
V100 = ("Tesla V100-SXM2-32GB", "7.0", 32768)
T4 = ("Tesla T4", "7.5", 15360)
A100 = ("NVIDIA A100-SXM4-80GB", "8.0", 81920)
RTX_5090 = ("NVIDIA GeForce RTX 5090", "12.0", 32607)

_SCRIPT = """
import json, sys
machine = json.load(open(__file__ + ".json"))
option, fields = sys.argv[1].split("=")
if machine["failure"]:
    sys.exit(machine["failure"])
for row in machine[option]:
    if not set(fields.split(",")) <= set(row):
        sys.exit("Field is not a valid field to query.")
    print(*(row[field] for field in fields.split(",")), sep=", ")
"""


def fake_gpus(monkeypatch, folder, *cards, held=(), failure=None, old_driver=False, driver="580.65"):
    """`held` lists (GPU index, pid, program, MiB). With no cards the machine has no GPU."""
    gpus = [
        {
            "index": index,
            "uuid": f"GPU-{index}abc",
            "name": name,
            "memory.total": mib,
            "memory.free": mib - sum(used for gpu, _, _, used in held if gpu == index),
            "driver_version": driver,
        }
        | ({} if old_driver else {"compute_cap": capability})
        for index, (name, capability, mib) in enumerate(cards)
    ]
    apps = [
        {"gpu_uuid": f"GPU-{gpu}abc", "pid": pid, "process_name": program, "used_memory": used}
        for gpu, pid, program, used in held
    ]
    program = folder / "fake-bin" / "nvidia-smi"
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!{sys.executable} -S{_SCRIPT}")
    program.chmod(0o755)
    machine = {"--query-gpu": gpus, "--query-compute-apps": apps, "failure": failure}
    program.with_suffix(".json").write_text(json.dumps(machine))
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
