#!/usr/bin/env bash
# Fails where the sources break a rule of docs/architecture.md that no compiler checks.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
status=0

# refuse RULE FINDINGS
refuse() {
    [[ -n $2 ]] || return 0
    printf '%s\n' "$1" "$2" >&2
    status=1
}

search() {
    grep --recursive --line-number --perl-regexp --include='*.cpp' --include='*.h' "$@" || true
}

refuse "Only core/storage knows whether a path is remote. Ask for a capability:" \
    "$(search --exclude-dir=storage 'core/storage/rclone|remoteRootLength|\.remotes\b' core library)"

# The flags in core/storage/rclone are rclone's own, and launch.cpp gives those of ssh and of the host's shell.
refuse "The core names no flag or command. Give a Remedy:" \
    "$(search --exclude-dir=rclone --exclude=launch.cpp '^[^"/]*("[^"]*"[^"/]*)*"([^"]*[ (])?(--[a-z]|-o\b|.cairn [a-z])' core)"

# shellcheck disable=SC2016 # The dollar is awk's.
refuse "A header opens with a sentence on what it is for:" \
    "$(find app core library model tests views -name '*.h' -exec awk 'FNR == 1 && $0 !~ /^\/\/\/ / { print FILENAME }' {} +)"

refuse "A folder holds at most 35 source files:" \
    "$(find app core library model tests views \( -name '*.h' -o -name '*.cpp' \) -printf '%h\n' | sort | uniq -c | awk '$1 > 35')"

exit $status
