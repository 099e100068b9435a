#!/usr/bin/env bash
# Usage: installed_package.sh CMAKE BUILD-TREE [CMAKE-FLAG...]
# Installs the build, moves it, and builds and runs the example as a project of its own against it.
set -euo pipefail
cmake=$1
tree=$2
shift 2
examples=$(dirname "${BASH_SOURCE[0]}")/../examples
work=$tree/installed-package
rm -rf "$work"
trap 'rm -rf "$work"' EXIT

"$cmake" --install "$tree" --prefix "$work/first" >/dev/null
prefix="$work/moved here"
mv "$work/first" "$prefix"
"$cmake" -S "$examples" -B "$work/build" -Wno-dev "-Dcairn_DIR=$prefix/lib/cmake/cairn" "$@"
"$cmake" --build "$work/build"
"$work/build/train" "$work/run" 2 >/dev/null
"$prefix/bin/cairn" check "$work/run"
"$prefix/bin/cairn" quant "$work/run/dumps" | grep "weight_scale, per row"
