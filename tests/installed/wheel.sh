#!/usr/bin/env bash
# Usage: wheel.sh WHEEL. Has pip and uvx install it from the file, and uses what they installed.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
wheel=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export XDG_CACHE_HOME=$work/cache

(($(stat --format %s "$wheel") < 10000000))
/usr/bin/python3 -m venv "$work/venv"
"$work/venv/bin/pip" install --quiet --no-index "$wheel"
env -i "$work/venv/bin/cairn" check "$root/resources/samples/lightning" >/dev/null
"$work/venv/bin/pip" uninstall --quiet --yes cairn-checkpoints
[[ ! -e $work/venv/bin/cairn ]]

"$work/venv/bin/pip" install --quiet uv
"$work/venv/bin/uvx" --quiet --offline --python /usr/bin/python3 --from "$wheel" cairn best "$root/resources/samples/lightning"
