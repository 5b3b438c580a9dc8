#!/bin/sh
# The checker of GitHub workflows, from conda-forge unless it is already on the PATH.
set -eu
[ -x .tools/actionlint/bin/actionlint ] || command -v actionlint >/dev/null && exit 0
if ! command -v micromamba >/dev/null; then
    echo "Install actionlint, or micromamba to fetch it with." >&2
    exit 1
fi
micromamba create -q -y -p "$PWD/.tools/actionlint" -c conda-forge actionlint
