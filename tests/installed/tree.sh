#!/usr/bin/env bash
# Usage: tree.sh CMAKE BUILD-TREE [CMAKE-FLAG...]
# Installs the build, moves it, uses it, and builds and runs the example as a project of its own against it.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
cmake=$1
tree=$2
shift 2
work=$tree/installed-tree
rm -rf "$work"
trap 'rm -rf "$work"' EXIT

"$cmake" --install "$tree" --prefix "$work/first" >/dev/null
prefix="$work/moved here"
mv "$work/first" "$prefix"
"$here/use.sh" "$prefix" "$here/../fixtures/formats/keras/nested.keras"

if [[ -e $tree/bin/cairn-gui ]]; then
    "$prefix/bin/cairn-gui" --version
    entry=$(echo "$prefix"/share/applications/*.desktop)
    id=$(basename "$entry" .desktop)
    test -s "$prefix/share/icons/hicolor/scalable/apps/$(sed -n 's/^Icon=//p' "$entry").svg"
    defined=$(sed -n 's/.*<mime-type type="\(.*\)">/\1;/p' "$prefix/share/mime/packages/$id.xml" | tr -d '\n')
    grep -Fx "MimeType=$defined" "$entry"
    test "$(sed -n 's/.*<mediatype>\(.*\)<.*/\1;/p' "$prefix/share/metainfo/$id.metainfo.xml" | tr -d '\n')" = "$defined"
fi

"$cmake" -S "$here/../../examples" -B "$work/build" -Wno-dev "-Dcairn_DIR=$prefix/lib/cmake/cairn" "$@"
"$cmake" --build "$work/build"
"$work/build/train" "$work/run" 2 >/dev/null
"$prefix/bin/cairn" check "$work/run"
"$prefix/bin/cairn" quant "$work/run/dumps" | grep "weight_scale, per row"
