#!/usr/bin/env bash
# Usage: tidy.sh CLANG-TIDY BUILD-TREE STAMP-FOLDER SOURCE. Called by ./dev lint from the project's root.
# A pass is remembered under the hash of the source, the project's headers that it includes, and the settings.
set -euo pipefail
tidy=$1
tree=$2
stamps=$3
source=$4
[[ -e $source ]] || exit 0

# With no system include path, -MG lists the project's own headers and only names the others.
mapfile -t inputs < <(g++ -std=c++20 -MM -MG -nostdinc -I. -Ilibrary/include "$source" 2>/dev/null | tr -s ' \134' '\n' |
    grep -E '^(\./)?(app|core|library|model|tests|views)/')
[[ $source != tests/* ]] || inputs+=(tests/.clang-tidy)
stamp=$stamps/$(cat .clang-tidy scripts/clang-tidy.yml packaging/environment.yml cmake/Settings.cmake "$source" "${inputs[@]}" |
    sha256sum | cut -c1-32)
[[ -e $stamp ]] && exit

# Clang has to read the headers that the tree's own compiler finds by itself.
prefix=$(dirname "$(dirname "$(command -v g++)")")
flags=(--quiet -p "$tree")
for flag in -Wno-everything "--target=$(g++ -dumpmachine)" "--sysroot=$(g++ -print-sysroot)" "--gcc-toolchain=$prefix" \
    "-isystem$prefix/include"; do
    flags+=("--extra-arg=$flag")
done
if ! report=$("$tidy" "${flags[@]}" "$source" 2>&1); then
    echo "$report" >&2
    exit 1
fi
mkdir -p "$stamps"
touch "$stamp"
