#!/bin/sh
# For a machine with an NVIDIA card: installs vLLM, runs the demo's three tasks on it, and prints a bench.
set -eu
cd "$(dirname "$0")/.."

# The demo would otherwise fall back to the CPU, and pass.
if [ "${CUDA_VISIBLE_DEVICES-any}" = "" ] ||
    ! nvidia-smi --query-gpu=name,driver_version --format=csv,noheader 2>/dev/null | grep ,; then
    echo "No NVIDIA GPU was found, and \`make test-gpu\` needs one: nvidia-smi must list it." >&2
    exit 1
fi
"${MAKE:-make}" --no-print-directory .venv/.core
scripts/install-tesseract.sh

pagemill="$PWD/.venv/bin/pagemill"
demo="$(mktemp -d)/demo"
trap '[ ! -d "$demo" ] || "$pagemill" server stop --project "$demo"; echo "The tables and logs are in $demo."' EXIT
(cd "$(dirname "$demo")" && "$pagemill" doctor)
"$pagemill" demo "$demo"

# The demo's six pages would not fill the slots.
mkdir "$demo/pages/copies"
for copy in $(seq 70); do
    for page in "$demo"/pages/*.html; do
        sed "s|<title>|<title>Lot $copy: |" "$page" >"$demo/pages/copies/$copy-$(basename "$page")"
    done
done
"$pagemill" bench products --project "$demo" --out "$demo/bench.json"
