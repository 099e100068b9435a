#!/bin/sh
# Installs Cairn for one user, with no root. A tar.gz archive follows the last line.
set -eu

usage() {
    cat <<'TEXT'
Usage: sh INSTALLER [--prefix DIR] [--no-links]

  --prefix DIR   Where Cairn goes (default ~/.local/opt/cairn). An earlier Cairn there is replaced.
  --no-links     Touch nothing outside DIR. Otherwise the programs are linked into ~/.local/bin, and the desktop entry,
                 file types, man page and completions into ~/.local/share.

DIR/uninstall removes it all.
TEXT
}

fail() {
    printf 'cairn installer: %s\n' "$*" >&2
    exit 2
}

prefix=${HOME:+$HOME/.local/opt/cairn}
links=yes
while [ $# -gt 0 ]; do
    case $1 in
    --prefix)
        [ $# -gt 1 ] || fail "--prefix needs a folder"
        prefix=$2
        shift
        ;;
    --prefix=*) prefix=${1#*=} ;;
    --no-links) links= ;;
    -h | --help)
        usage
        exit
        ;;
    *) fail "$1 is not an option; see --help" ;;
    esac
    shift
done
[ -n "$prefix" ] || fail "name a folder with --prefix"
[ -n "${HOME:-}" ] || links=
grep -saq '^exit # The archive follows' "$0" || fail "save this as a file, and run that with sh"
prefix=$(readlink -m -- "$prefix")
case $prefix in
*'
'*) fail "the folder's name cannot hold a line break" ;;
esac
if [ -e "$prefix" ] && [ ! -f "$prefix/share/cairn/installed-files-1" ] && [ -n "$(ls -A "$prefix")" ]; then
    fail "$prefix holds other files; name a new or empty folder with --prefix"
fi

# An earlier Cairn stays until the new one is unpacked and has been seen to run.
staging=$(mkdir -p "$prefix" && mktemp -d "$prefix/.unpacking-XXXXXX") || fail "$prefix cannot be written"
trap 'rm -rf "$staging"; rmdir "$prefix" 2>/dev/null || true' EXIT
trap 'exit 130' INT TERM HUP
last_line=$(grep -anm1 '^exit # The archive follows' "$0" | cut -d: -f1)
tail -n "+$((last_line + 1))" "$0" | tar -xzf - --no-same-owner -C "$staging" ||
    fail "$0 could not be unpacked: it is damaged, or the disk is full"
version=$("$staging/bin/cairn" --version) || fail "Cairn does not run here; it needs x86-64 Linux with glibc 2.28 or later"
[ ! -x "$prefix/uninstall" ] || "$prefix/uninstall" >/dev/null
cp -RPlf "$staging/." "$prefix" 2>/dev/null || cp -RPpf "$staging/." "$prefix"

link() {
    if [ -e "$2" ] && [ ! -L "$2" ]; then
        echo "Left $2 as it is."
        return
    fi
    mkdir -p "$(dirname "$2")"
    ln -sfn "$prefix/$1" "$2"
    printf '%s\n' "$2" "$prefix/$1" >>"$prefix/share/cairn/installed-links-1"
}

if [ -n "$links" ]; then
    data=${XDG_DATA_HOME:-$HOME/.local/share}
    cd "$prefix"
    # A desktop need not have ~/.local/bin on its PATH. The escapes are those of the Desktop Entry Specification.
    program=$(printf '%s' "$prefix/bin/cairn-gui" | sed 's/["`$\\]/\\&/g; s/\\/\\\\/g; s/%/%%/g')
    for entry in share/applications/*.desktop; do
        rest=$(grep -v '^Exec=' "$entry")
        printf '%s\nExec="%s" -- %%F\n' "$rest" "$program" >"$entry"
    done
    for file in bin/*; do link "$file" "$HOME/.local/$file"; done
    for file in share/applications/* share/metainfo/* share/mime/packages/* share/icons/*/*/*/* share/man/*/* \
        share/bash-completion/*/* share/zsh/*/* share/fish/*/*; do
        link "$file" "$data/${file#share/}"
    done
    update-mime-database "$data/mime" 2>/dev/null || true
    update-desktop-database "$data/applications" 2>/dev/null || true
fi

echo "Installed $version in $prefix. To remove it, run \`uninstall\` in that folder."
programs=$prefix/bin
[ -z "$links" ] || programs=$HOME/.local/bin
case :${PATH:-}: in
*:"$programs":*) ;;
*) echo "Add \"$programs\" to your PATH to run it as \`cairn\`." ;;
esac
exit # The archive follows.
