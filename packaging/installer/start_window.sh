#!/bin/sh
# Starts the window on the bundled Qt, whatever Qt the machine has.
prefix=$(dirname "$(dirname "$(readlink -f "$0")")")
fallback=$prefix/share/cairn/fallback
unset QT_PLUGIN_PATH QT_QPA_PLATFORM_PLUGIN_PATH
[ -e /etc/fonts/fonts.conf ] || export FONTCONFIG_FILE="${FONTCONFIG_FILE:-$fallback/fonts.conf}"
[ -d /usr/share/X11/xkb ] || export XKB_CONFIG_ROOT="${XKB_CONFIG_ROOT:-$fallback/xkb}"
exec "$prefix/libexec/cairn-gui" "$@"
