#!/bin/sh
# Installs LLVM 22's tools if they are missing and it can: from Debian's packages as root, or else
# from conda-forge into .tools. With "all", also what only the tests use. Never fails.
set -u
debian="llvm-22 lld-22"
conda="llvm-tools=22 lld=22"
programs="llc ld.lld"
if [ "${1:-}" = all ]; then
    debian="$debian clang-22"
    conda="$conda clang=22"
    programs="$programs clang"
fi

has_llvm() {
    for program in $programs; do
        command -v "$program-22" >/dev/null || [ -x ".tools/bin/$program" ] || return 1
    done
}

apt_install() {
    [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null && apt-get update -qq &&
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

conda_install() {
    installer=$(command -v micromamba || command -v mamba || command -v conda) &&
        "$installer" create -y -q -p "$PWD/.tools" -c conda-forge "$@"
}

# shellcheck disable=SC2086
has_llvm || apt_install $debian || conda_install $conda ||
    echo "LLVM 22 could not be installed, so whatever needs it is skipped." >&2

if [ "${1:-}" = all ] && ! command -v chromium >/dev/null; then
    apt_install chromium || echo "Chromium could not be installed, so its tests are skipped." >&2
fi
