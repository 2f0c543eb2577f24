"""Each generated file, with the text that it should have."""

import json
from pathlib import Path

from pagemill.project.starter import JSON_SCHEMA
from scripts.reference.columns import columns_page
from scripts.reference.commands import commands_page
from scripts.reference.json_schema import project_schema
from scripts.reference.keys import keys_page
from scripts.reference.profiles import profiles_page

_FOLDER = Path(__file__).parents[2] / "docs/reference"
_PAGES = {"commands": commands_page, "keys": keys_page, "columns": columns_page, "profiles": profiles_page}
MARK = "<!-- `make reference` writes this page. Change the code, or scripts/reference/. -->"


def generated_files() -> dict[Path, str]:
    pages = {_FOLDER / f"{name}.md": "\n\n".join([MARK, *page()]) + "\n" for name, page in _PAGES.items()}
    return pages | {JSON_SCHEMA: json.dumps(project_schema(), indent=1, ensure_ascii=False) + "\n"}
