#!/usr/bin/env bash
# Usage: lint.sh lint|format CACHE. Called by ./dev lint and ./dev format.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
action=$1
cache=$2
cd "$root"

files() {
    local file
    git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
        [[ ! -e $file ]] || echo "$file"
    done
}

tools=$cache/ruff-0.14-mypy-1
ruff=$tools/bin/ruff
if [[ ! -x $ruff || ! -x $tools/bin/mypy ]]; then
    python3 -m venv "$tools"
    "$tools/bin/pip" install --quiet 'ruff>=0.14,<0.15' 'mypy>=1.10,<2'
fi

mapfile -t sources < <(files '*.cpp' '*.h')
if [[ $action == format ]]; then
    clang-format -i "${sources[@]}"
    "$ruff" format --quiet .
    exit
fi

clang-format --dry-run --Werror "${sources[@]}"
mapfile -t scripts < <(files '*.sh' dev .ci/run)
shellcheck --external-sources "${scripts[@]}"
"$ruff" check --quiet .
"$ruff" format --check --quiet .
"$tools/bin/mypy" --strict --no-error-summary --cache-dir "$root/build/mypy" packaging
scripts/framework_names.sh
scripts/front_end_includes.sh
scripts/structure.sh
