#!/bin/sh
# Installs Helm from conda-forge into .tools, and fetches Dagster's chart unless DAGSTER_CHART names a copy.
set -eu
cd "$(dirname "$0")/.."

tools="$PWD/.tools"
if [ ! -x "$tools/bin/helm" ]; then
    if ! command -v micromamba >/dev/null 2>&1; then
        echo "Helm is installed with micromamba; install it (https://mamba.readthedocs.io) and try again." >&2
        exit 1
    fi
    mkdir -p "$tools/conda-meta"
    touch "$tools/conda-meta/history"
    micromamba install -y -q -p "$tools" --override-channels -c conda-forge kubernetes-helm
fi

version=$(.venv/bin/python -c "from importlib.metadata import version; print(version('dagster'))")
if [ -z "${DAGSTER_CHART:-}" ] && [ ! -f "$tools/dagster-$version.tgz" ]; then
    "$tools/bin/helm" pull dagster --repo https://dagster-io.github.io/helm --version "$version" -d "$tools" ||
        echo "Dagster's chart could not be fetched, so only Pagemill's own manifests are checked." >&2
fi
