#!/usr/bin/env bash
# Usage: make_deb.sh BUILD-TREE OUTPUT-FOLDER. Called by ./dev package.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd -P)
tree=$1
dist=$2
version=$("$tree/bin/cairn" --version | cut -d' ' -f2)
work=$tree/deb

rm -rf "$work"
mkdir -p "$work/source"
cp -r "$here/debian" "$work/source"
cd "$work/source"
cp "$here/../LICENSE" debian/copyright
cat >debian/changelog <<TEXT
cairn ($version) stable; urgency=medium

  * Cairn $version.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date --rfc-email)
TEXT
CAIRN_TREE=$tree dpkg-buildpackage --build=binary --no-sign --no-pre-clean >"$work/log" 2>&1 || {
    cat "$work/log" >&2
    exit 1
}
lintian --allow-root --fail-on error "$work"/*.deb
rm -f "$dist"/*.deb
mv "$work"/*.deb "$dist"
rm -rf "$work"
