#!/usr/bin/env bash
# Usage: packages.sh DIST sh|deb ROOT. Installs, uses and removes one kind of package in a bare Debian root.
# ./dev package --test has mmdebstrap call it, on an X server of its own.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd -P)
dist=$1
kind=$2
root=$3
home="/home/a user"
trap 'jobs -p | xargs -r kill 2>/dev/null || true' EXIT

as_user=(chroot --userspec=1000:1000 "$root" /usr/bin/env -i "HOME=$home")
user() { "${as_user[@]}" "$@"; }

eventually() {
    local tries
    for ((tries = 0; tries < 120; ++tries)); do
        "$@" && return
        sleep 0.5
    done
    echo "this never came true: $*" >&2
    return 1
}

fails() {
    "$@" || return 0
    echo "this should have failed: $*" >&2
    return 1
}

copies_rows() {
    local window
    window=$(xdotool search --onlyvisible --name '^samples .* Cairn') || return
    xdotool windowfocus "$window" mousemove --window "$window" 560 185 click 1 key ctrl+a ctrl+c
    timeout 5 xclip -out -selection clipboard 2>/dev/null | grep -q 'lr0.03-width6'
}

opens_samples() {
    local prefix=$1
    "${as_user[@]}" "DISPLAY=$DISPLAY" XAUTHORITY=/tmp/authority "$prefix/bin/cairn" gui "$prefix/share/cairn/samples" &
    eventually copies_rows
    xdotool key ctrl+q
    wait $!

    XDG_RUNTIME_DIR=$root/tmp/wayland weston --no-config --backend=headless-backend.so --socket=socket &>/dev/null &
    local compositor=$!
    eventually chmod -f 777 "$root/tmp/wayland/socket"
    ln -f "$root/tmp/wayland/socket" "$root/run/user/socket"
    "${as_user[@]}" XDG_RUNTIME_DIR=/run/user WAYLAND_DISPLAY=socket QT_QPA_PLATFORM=wayland WAYLAND_DEBUG=1 \
        "$prefix/bin/cairn-gui" "$prefix/share/cairn/samples" 2>"$root/tmp/wayland.log" &
    eventually grep -q 'set_title("samples' "$root/tmp/wayland.log"
    eventually grep -q 'attach(wl_buffer' "$root/tmp/wayland.log"
    kill $! "$compositor"
    wait $! "$compositor" || true

    # Still being open when the time is up is success.
    user QT_QPA_PLATFORM=offscreen timeout 3 "$prefix/bin/cairn-gui" "$prefix/share/cairn/samples" || (($? == 124))
}

test_sh() {
    local prefix="$home/my tools/cairn" installer=/tmp/installer.sh
    cp "$dist"/cairn-*.sh "$root$installer"
    head -c 1000000 "$root$installer" >"$root/tmp/cut.sh"
    user touch "$home/notes"
    fails user sh "$installer" --prefix "$home"
    user sh "$installer" --prefix "$prefix"
    user touch "$prefix/lib/mine"
    fails user sh /tmp/cut.sh --prefix "$prefix"
    user "$home/.local/bin/cairn" --version
    user sh "$installer" --prefix "$prefix"

    user bash /tmp/use.sh "$prefix" /tmp/nested.keras
    fails grep -E 'lib(X11|xcb|GL|Qt6)' <(user ldd "$prefix/lib/cairn/libcairn_torch.so")
    user "$prefix/lib/cairn/rclone" config create samples alias "remote=$prefix/share/cairn/samples" >/dev/null
    user "$prefix/bin/cairn" best samples:sweep
    opens_samples "$prefix"
    desktop-file-validate "$root$prefix"/share/applications/*.desktop
    grep -Fx "Exec=\"$prefix/bin/cairn-gui\" -- %F" "$root$prefix"/share/applications/*.desktop
    user cp -r "$prefix" "$home/moved"
    user "$prefix/uninstall"
    test "$(find "$root$prefix" "$root$home/.local" ! -type d)" = "$root$prefix/lib/mine"
    user bash /tmp/use.sh "$home/moved" /tmp/nested.keras
}

test_deb() {
    local apt=(chroot "$root" apt-get --yes -qq --no-install-recommends -o Dpkg::Use-Pty=0)
    cp "$dist"/cairn_*.deb "$root/tmp/cairn.deb"
    cp "$dist"/libcairn-dev_*.deb "$root/tmp/library.deb"
    cp -r "$here/../../examples" "$root/tmp"
    "${apt[@]}" install /tmp/cairn.deb >/dev/null
    user bash /tmp/use.sh /usr /tmp/nested.keras
    "${apt[@]}" install qt6-wayland libglib2.0-bin shared-mime-info desktop-file-utils >/dev/null
    opens_samples /usr
    user gio info /usr/share/cairn/samples/mindspore/lenet-8_25.ckpt | grep 'content-type: application/x-checkpoint'
    user gio mime application/x-checkpoint | grep 'Default.*Cairn.desktop'

    "${apt[@]}" install /tmp/library.deb g++ cmake make >/dev/null
    user PATH=/usr/bin sh -c 'cd && cmake -S /tmp/examples -B build -Wno-dev && cmake --build build && build/train run 2' >/dev/null
    user cairn check "$home/run"
    "${apt[@]}" purge cairn libcairn-dev >/dev/null
    test -z "$(find "$root/usr" -ipath '*cairn*')"
}

install -d -o 1000 -m 700 "$root$home" "$root/run/user"
install -d -m 700 "$root/tmp/wayland"
install -m 644 "$XAUTHORITY" "$root/tmp/authority"
cp "$here/use.sh" "$here/../fixtures/formats/keras/nested.keras" "$root/tmp"
echo "user:x:1000:1000::$home:/bin/sh" >>"$root/etc/passwd"
"test_$kind"
echo "The $kind package works."
