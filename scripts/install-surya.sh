#!/bin/sh
# Makes .venv-surya: Pagemill with the surya extra. It is apart because surya-ocr holds Pillow below 11.
set -eu
cd "$(dirname "$0")/.."

venv=.venv-surya
[ -x "$venv/bin/python" ] || "${PYTHON:-python3}" -m venv "$venv"
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile \
    --editable ".[surya]" pytest pytest-asyncio pytest-timeout hypothesis
echo "Surya is ready: run $venv/bin/pagemill."
