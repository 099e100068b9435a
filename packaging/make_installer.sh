#!/usr/bin/env bash
# Usage: make_installer.sh BUILD-TREE OUTPUT-FOLDER TOOLCHAIN-ENVIRONMENT TOOLS-ENVIRONMENT. Called by ./dev package.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd -P)
tree=$1
dist=$2
version=$("$tree/bin/cairn" --version | cut -d' ' -f2)
work=$tree/installer

rm -rf "$work"
cmake --install "$tree" --prefix "$work/cairn" --strip >/dev/null
"$4/bin/python" "$here/installer/bundle.py" "$work/cairn" "$3"
{
    cat "$here/installer/install.sh"
    tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner --mode=go=u-w --directory "$work/cairn" .
} >"$work/installer.sh"
chmod +x "$work/installer.sh"
rm -f "$dist"/cairn-*.sh
mv "$work/installer.sh" "$dist/cairn-$version-linux-$(uname -m).sh"
rm -rf "$work"
