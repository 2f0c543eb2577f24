"""The projects that Pagemill writes: the starter of `init`, and the demo."""

import shutil
from pathlib import Path
from string import Template

from pagemill.errors import UsageError
from pagemill.gateway.engines.defaults import default_model
from pagemill.project.loader import FILE_NAME

_BUNDLE = Path(__file__).parent.parent / "demo"
JSON_SCHEMA = Path(__file__).with_name("pagemill.schema.json")  # of the project file; `make reference` writes it
_DEMO_MARK = "# The Pagemill demo."


def _write(template: str, folder: Path) -> Path:
    models = {"text_model": default_model("extract")[0], "vision_model": default_model("answer", small=True)[0]}
    file = folder / FILE_NAME
    file.write_text(Template((_BUNDLE / template).read_text()).safe_substitute(models))
    shutil.copyfile(JSON_SCHEMA, folder / JSON_SCHEMA.name)
    return file


def write_starter(folder: Path) -> Path:
    if (folder / FILE_NAME).exists():
        raise UsageError(f"{folder / FILE_NAME} is there already; edit it, or name another folder.")
    (folder / "pages").mkdir(parents=True, exist_ok=True)
    return _write("starter.yaml", folder)


def write_demo(folder: Path) -> Path:
    """A demo that is there already stays as it is, with any edits."""
    file = folder / FILE_NAME
    if file.is_file() and file.read_text(errors="replace").startswith(_DEMO_MARK):
        return file
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise UsageError(f"{folder} holds other files; name a new or empty folder for the demo.")
    shutil.copytree(_BUNDLE / "files", folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    return _write("demo.yaml", folder)
