#!/bin/sh
# The browser in which the HTML report is tested. Set CHROMIUM to use one from elsewhere.
set -eu
[ -n "${CHROMIUM:-}" ] || command -v chromium >/dev/null && exit 0
[ "$(id -u)" = 0 ] && as_root= || as_root=sudo
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null
