#!/bin/sh
# Installs ollama or llama.cpp from conda-forge into .tools/NAME, for the tests. Does nothing if it is there.
set -eu
cd "$(dirname "$0")/.."

folder="$PWD/.tools/$1"
[ -e "$folder/installed" ] && exit 0
if ! command -v micromamba >/dev/null 2>&1; then
    echo "This test gets $1 with micromamba; install it (https://mamba.readthedocs.io) and try again." >&2
    exit 1
fi
rm -rf "$folder"
micromamba create -y -q -p "$folder" --override-channels -c conda-forge "$1=*=cpu*"
touch "$folder/installed"
