#!/usr/bin/env bash
# Checks the import layers on the tree as the wheel lays it out, where the top folders are inside the package.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
cp -R "$root/pagemill" "$tree/"
cp -R "$root/pipelines" "$root/assets" "$root/resources" "$tree/pagemill/"
cd "$tree"
"$root/.venv/bin/lint-imports" --no-cache --no-logo "$root/pyproject.toml"
