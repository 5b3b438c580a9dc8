#!/bin/sh
# The four agent CLIs at the versions that the adapters were tested with, linked in .tools/agents/bin.
set -eu
packages="@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5"
place=.tools/agents

# bwrap is the sandbox, OpenCode needs rg, and the tests use ip to raise loopback in a namespace.
if ! { command -v bwrap && command -v rg && command -v ip; } >/dev/null && command -v apt-get >/dev/null; then
    [ "$(id -u)" = 0 ] && root= || root=sudo
    $root apt-get update -qq
    $root apt-get install -y -qq bubblewrap ripgrep iproute2 >/dev/null
fi

[ "$(cat "$place/installed" 2>/dev/null)" = "$packages" ] && exit 0
mkdir -p "$place/bin"
# shellcheck disable=SC2086
npm install --prefix "$place" --no-package-lock --ignore-scripts --no-audit --no-fund --save-exact $packages
# Without their install scripts, two of the packages hold only a placeholder for the platform's binary.
platform=$(node -p 'process.platform + "-" + process.arch')
ln -sf "../node_modules/@anthropic-ai/claude-code-$platform/claude" "$place/bin/claude"
ln -sf "../node_modules/opencode-$platform/bin/opencode" "$place/bin/opencode"
ln -sf ../node_modules/@openai/codex/bin/codex.js "$place/bin/codex"
ln -sf ../node_modules/@google/gemini-cli/bundle/gemini.js "$place/bin/gemini"
echo "$packages" >"$place/installed"
