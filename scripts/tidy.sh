#!/usr/bin/env bash
# Usage: tidy.sh BUILD-TREE STAMP-FOLDER SOURCE. Called by lint.sh from the project's root.
# A pass is remembered under the hash of the source, the project's headers that it includes, and the settings.
set -euo pipefail
tree=$1
stamps=$2
source=$3

# With no system include path, -MG lists the project's own headers and only names the others.
mapfile -t inputs < <(g++ -std=c++20 -MM -MG -nostdinc -I. -Ilibrary/include "$source" 2>/dev/null | tr -s ' \134' '\n' |
    grep -E '^(\./)?(app|core|library|model|tests|views)/')
stamp=$stamps/$({
    clang-tidy --version
    cat .clang-tidy cmake/Settings.cmake "$source" "${inputs[@]}"
} | sha256sum | cut -c1-32)
[[ -e $stamp ]] && exit

flags=(--quiet --extra-arg=-Wno-unknown-warning-option)
[[ ! $source =~ ^(core/torch|library/torch|tests/library/torch|examples)/ ]] || flags+=("--extra-arg=-include$PWD/cmake/clang_libtorch_shim.h")
if ! report=$(clang-tidy -p "$tree" "${flags[@]}" "$source" 2>&1); then
    echo "$report" >&2
    exit 1
fi
mkdir -p "$stamps"
touch "$stamp"
