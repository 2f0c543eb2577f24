"""`pagemill merge-lora`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from .options import out

app = typer.Typer()


class _Dtype(StrEnum):
    AUTO = "auto"
    BFLOAT16 = "bfloat16"
    FLOAT16 = "float16"
    FLOAT32 = "float32"


@app.command("merge-lora")
def merge_lora(
    base: Annotated[str, typer.Argument(help="The model that the adapter was trained on: a hub name or a folder.")],
    adapter: Annotated[str, typer.Argument(help="A PEFT adapter: a folder or a hub name.")],
    folder: Annotated[Path, typer.Argument(metavar="OUT", help="A new folder for the merged model.")],
    dtype: Annotated[_Dtype, typer.Option(help="The type of the saved weights; auto keeps the base's.")] = _Dtype.AUTO,
) -> None:
    """Merge a LoRA adapter into its base model.

    It needs the `lora` extra, and memory for the whole model. OUT appears whole or not at all. It gets the
    adapter's tokenizer and chat template, or else the base's. An adapter for other layers is refused.
    """
    from pagemill.gateway.engines import lora

    lora.merge_lora(base, adapter, folder, dtype.value)
    out.print(f"Saved the merged model. To serve it, write `model: {folder.absolute()}` in the project file.")
