#!/bin/sh
# Installs LLVM 22's tools if they are missing and it can: from Debian's packages as root, or else
# from conda-forge into .tools. With "all", also what only the tests use. Never fails.
set -u
debian="llvm-22 lld-22 clang-22"
conda="llvm-tools=22 lld=22 clang=22"
programs="llc ld.lld clang"
# For `wavesched cc`: two compilers with their bundlers, HIP's headers, and the build tools.
hip="clang-19 lld-19 clang-tools-19 clang-tools-22 hipcc libamdhip64-dev rocm-device-libs
    cmake ccache"

has_llvm() {
    for program in $programs; do
        command -v "$program-22" >/dev/null || [ -x ".tools/bin/$program" ] || return 1
    done
}

has_packages() {
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || return 1
    done
}

updated=
apt_install() {
    [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null || return 1
    [ -n "$updated" ] || apt-get update -qq || return 1
    updated=yes
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

conda_install() {
    installer=$(command -v micromamba || command -v mamba || command -v conda) &&
        "$installer" create -y -q -p "$PWD/.tools" -c conda-forge "$@"
}

# shellcheck disable=SC2086
has_llvm || apt_install $debian || conda_install $conda ||
    echo "LLVM 22 could not be installed, so whatever needs it is skipped." >&2

[ "${1:-}" = all ] || exit 0

# shellcheck disable=SC2086
has_packages $hip || apt_install $hip ||
    echo "Debian's HIP packages could not be installed, so the launcher's tests are skipped." >&2

command -v chromium >/dev/null || apt_install chromium ||
    echo "Chromium could not be installed, so its tests are skipped." >&2
command -v firefox-esr >/dev/null || apt_install firefox-esr ||
    echo "Firefox could not be installed, so its test is skipped." >&2
