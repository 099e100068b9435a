# shellcheck shell=bash
# Installs and enters a toolchain. Sourced by ./dev, which sets $root.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/cairn

say() { printf 'dev: %s\n' "$*" >&2; }
fail() {
    say "$*"
    exit 2
}

conda_tool() {
    command -v micromamba || command -v mamba || command -v conda
}

# Prints the prefix of the environment that a file describes, making it first if need be. Its name holds the file's
# hash, so clones share it and an edit gives a new one.
conda_environment() {
    local file=$1 tool prefix lock
    prefix=$cache/$(basename "$file" .yml)-$(sha256sum <"$file" | cut -c1-12)
    mkdir -p "$cache"
    # The linters and the tests run side by side in CI, and need the same toolchain.
    exec {lock}>"$prefix.lock"
    flock "$lock"
    if [[ ! -e $prefix/.complete ]]; then
        tool=$(conda_tool) || fail "this needs micromamba, mamba or conda on PATH"
        say "installing $(basename "$file") into $prefix"
        rm -rf "$prefix"
        "$tool" env create --yes --quiet --prefix "$prefix" --file "$file" >&2 ||
            fail "the environment could not be created; ./dev --system uses Debian's packages instead"
        touch "$prefix/.complete"
    fi
    exec {lock}>&-
    echo "$prefix"
}

debian_install() {
    local package missing=() as_root=()
    command -v dpkg-query >/dev/null || fail "install micromamba, mamba or conda, or use Debian 12 or later"
    for package in "$@"; do
        [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    say "installing ${missing[*]}"
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Puts a toolchain on PATH, and sets $toolchain_flags for CMake.
enter_toolchain() {
    local prefix packages
    if [[ $1 == conda ]]; then
        prefix=$(conda_environment "${root:?}/packaging/environment.yml")
        # Two environments can hold the same compiler with different headers, which ccache would not notice.
        export PATH=$prefix/bin:$PATH CCACHE_NAMESPACE=${prefix##*/}
        toolchain_flags=("-DCMAKE_PREFIX_PATH=$prefix" "-DCMAKE_BUILD_RPATH=$prefix/lib" "-DCMAKE_INSTALL_RPATH=$prefix/lib"
            "-DCMAKE_EXE_LINKER_FLAGS=-Wl,-rpath-link,$prefix/lib"
            "-DCMAKE_C_COMPILER=$prefix/bin/gcc" "-DCMAKE_CXX_COMPILER=$prefix/bin/g++")
    else
        mapfile -t packages <"$root/packaging/debian-packages.txt"
        debian_install "${packages[@]}"
        # An active conda environment must not lend its libraries to this build.
        export PATH=/usr/bin:/bin:$PATH
        unset CONDA_PREFIX CMAKE_PREFIX_PATH CFLAGS CXXFLAGS CPPFLAGS LDFLAGS
        toolchain_flags=(-DCMAKE_C_COMPILER=/usr/bin/gcc -DCMAKE_CXX_COMPILER=/usr/bin/g++)
    fi
    toolchain_flags+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
    export CCACHE_DIR=$cache/ccache CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
    # Without this, ccache passes over whatever uses a precompiled header.
    export CCACHE_SLOPPINESS=pch_defines,time_macros
}
