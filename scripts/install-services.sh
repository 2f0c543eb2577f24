#!/bin/sh
# Installs PostgreSQL, Redis and SeaweedFS from conda-forge into .tools, for the tests. Does nothing if they are there.
set -eu
cd "$(dirname "$0")/.."

tools="$PWD/.tools"
ready() { [ -x "$tools/bin/postgres" ] && [ -x "$tools/bin/redis-server" ] && [ -x "$tools/bin/weed" ]; }

ready && exit 0
if ! command -v micromamba >/dev/null 2>&1; then
    echo "The scale-out tests get their servers with micromamba; install it (https://mamba.readthedocs.io) and try again." >&2
    exit 1
fi
# `create` refuses a folder that holds other tools, and `install` takes any folder with a conda-meta.
mkdir -p "$tools/conda-meta"
touch "$tools/conda-meta/history"
micromamba install -y -q -p "$tools" --override-channels -c conda-forge postgresql redis-server seaweedfs
ready
