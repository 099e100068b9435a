#!/usr/bin/env bash
# Usage: use.sh PREFIX KERAS-FILE. Uses an installed command line, with nothing but bash and coreutils around it.
set -euo pipefail
prefix=$1
cairn=$prefix/bin/cairn
samples=$prefix/share/cairn/samples
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

expect() {
    [[ $2 == *"$1"* ]] && return
    echo "expected \"$1\" in: $2" >&2
    exit 1
}

expect "epoch=7-val_loss=0.27.ckpt" "$("$cairn" ls "$samples")"
"$cairn" export "$samples/lightning" -o "$work/model.safetensors" --dtype bf16 >/dev/null
expect bfloat16 "$("$cairn" tensors "$work/model.safetensors")"
# This loads LibTorch, and multiplies matrices with it.
expect "per row" "$("$cairn" quant "$samples/dumps")"
# This starts the worker that loads HDF5.
expect words.embeddings "$("$cairn" tensors "$2" --stats)"

if ldd "$cairn" | grep -E 'lib(X11|xcb|GL|Qt6|hdf5)|not found'; then
    echo "the command line needs the libraries above" >&2
    exit 1
fi

completions() {
    COMP_WORDS=(cairn "$@")
    COMP_CWORD=$#
    COMPREPLY=()
    _cairn cairn "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}" || true
    echo "[${COMPREPLY[*]}]"
}
# shellcheck source=/dev/null
source "$prefix/share/bash-completion/completions/cairn"
expect "[prune pin purge]" "$(completions p)"
expect "[--keep-best]" "$(completions prune runs --keep-b)"
expect "[fp16 fp32 fp64]" "$(completions export runs --dtype fp)"
expect "[]" "$(completions export runs -o '')"
expect 'keep\-best' "$(zcat -f "$prefix"/share/man/man1/cairn.1*)"
