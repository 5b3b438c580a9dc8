#!/bin/sh
# hyperfine and GNU time, which `fairtrial bench` is checked against.
set -eu
command -v hyperfine >/dev/null && [ -x /usr/bin/time ] && exit 0
if ! command -v apt-get >/dev/null; then
    echo "Install hyperfine with your package manager; its tests are skipped without it." >&2
    exit 0
fi
[ "$(id -u)" = 0 ] && root= || root=sudo
$root apt-get update -qq
$root apt-get install -y -qq hyperfine time >/dev/null
