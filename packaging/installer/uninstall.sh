#!/bin/sh
# Removes what the installer put in this folder, and its links. Files that you added stay, and so do your settings.
set -eu
prefix=$(dirname "$(readlink -f "$0")")
cd "$prefix"
files=share/cairn/installed-files-1
links=share/cairn/installed-links-1
[ $# = 0 ] || {
    echo "Usage: uninstall. Removes Cairn from $prefix." >&2
    exit 2
}
[ -f $files ] || {
    echo "uninstall: $prefix/$files is missing, so nothing was removed" >&2
    exit 2
}

# Each link is followed by a line with its target. One that another installation has taken over is left to that.
[ ! -f $links ] || while IFS= read -r link && IFS= read -r target; do
    [ "$(readlink "$link")" = "$target" ] || continue
    rm -f "$link"
    case $link in
    */mime/packages/*) update-mime-database "${link%/packages/*}" 2>/dev/null || true ;;
    *.desktop) update-desktop-database "${link%/*}" 2>/dev/null || true ;;
    esac
done <$links

folders=$(sed -n 's|/[^/]*$||p' $files | sort -ru)
tr '\n' '\0' <$files | xargs -0 rm -f --
rm -f $files $links
printf '%s\n' "$folders" | tr '\n' '\0' | xargs -0 rmdir -p -- 2>/dev/null || true
cd /
if rmdir "$prefix" 2>/dev/null; then
    echo "Removed Cairn from $prefix."
else
    echo "Removed Cairn from $prefix, and kept the other files there."
fi
