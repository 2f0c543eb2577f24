#!/bin/sh
# Gets tesseract where that needs no password, and otherwise says how. Does nothing if it is there.
set -eu
cd "$(dirname "$0")/.."

tools="$PWD/.tools/tesseract" # Pagemill looks here after PATH.
have() { command -v "$1" >/dev/null 2>&1; }
ready() { PATH="$PATH:$tools/bin" tesseract --list-langs 2>/dev/null | grep -qx eng; }

with_apt() {
    have apt-get && [ "$(id -u)" = 0 ] && apt-get update -qq &&
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends tesseract-ocr
}
with_brew() { have brew && brew install tesseract; }
with_conda() {
    for conda in micromamba mamba conda; do
        have "$conda" && "$conda" create -y -q -p "$tools" --override-channels -c conda-forge tesseract && return 0
    done
    return 1
}

ready && exit 0
for way in with_apt with_brew with_conda; do
    "$way" && ready && exit 0
done

cat >&2 <<'END'
Reading scans needs tesseract with its English data. Install it with one of these, then try again:
  sudo apt-get install tesseract-ocr       # Debian, Ubuntu
  sudo dnf install tesseract               # Fedora
  brew install tesseract                   # macOS
  conda install -c conda-forge tesseract
END
exit 1
