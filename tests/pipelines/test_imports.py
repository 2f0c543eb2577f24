import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_one_module_imports_what_is_private_in_dagster():
    files = (
        file for folder in ("pagemill", "assets", "resources", "pipelines") for file in (ROOT / folder).rglob("*.py")
    )
    private = re.compile(r"\bdagster(_\w+)?(\.\w+)*\._|from dagster\S* import .*\b_|\bdagster_shared\b|\bdg\._")
    assert [str(file.relative_to(ROOT)) for file in files if private.search(file.read_text())] == [
        "resources/internals.py"
    ]
