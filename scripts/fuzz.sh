#!/usr/bin/env bash
# Usage: fuzz.sh BUILD-TREE [SECONDS [PARSER...]]. Called by ./dev fuzz.
# What a fuzzer finds lands in BUILD-TREE/findings.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tree=$1
seconds=${2:-300}
parsers=("${@:3}")

"$tree/bin/seeds" "$tree/seeds" "$root/tests/fixtures" "$root/resources/samples"
((${#parsers[@]})) || mapfile -t parsers < <(ls "$tree/seeds")
mkdir -p "$tree/findings"

status=0
for parser in "${parsers[@]}"; do
    mkdir -p "$tree/corpus/$parser"
    ln -sf fuzzer "$tree/bin/$parser"
    log=$tree/$parser.log
    # LibTorch keeps its registries until the process ends, which would be reported as leaks.
    if ASAN_OPTIONS=detect_leaks=0 "$tree/bin/$parser" -max_total_time="$seconds" -max_len=24000 -timeout=20 \
        -rss_limit_mb=4096 -artifact_prefix="$tree/findings/$parser-" "$tree/corpus/$parser" "$tree/seeds/$parser" \
        >"$log" 2>&1; then
        echo "$parser: $(tail -n 1 "$log")"
    else
        echo "$parser: FAILED, see $log"
        status=1
    fi
done
exit $status
