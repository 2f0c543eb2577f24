#!/bin/sh
# Installs PostgreSQL, Redis and SeaweedFS from conda-forge into .tools, and PgBouncer with apt, for the tests.
set -eu
cd "$(dirname "$0")/.."

tools="$PWD/.tools"
ready() { [ -x "$tools/bin/postgres" ] && [ -x "$tools/bin/redis-server" ] && [ -x "$tools/bin/weed" ]; }

# conda-forge has no PgBouncer.
if ! PATH="$PATH:/usr/sbin" command -v pgbouncer >/dev/null; then
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    $sudo apt-get update -qq
    $sudo apt-get install -y -qq pgbouncer
fi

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
