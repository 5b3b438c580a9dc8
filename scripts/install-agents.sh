#!/bin/sh
# The four agent CLIs at the versions that the adapters were tested with, linked in .tools/agents/bin.
set -eu
packages="@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5"
place=.tools/agents

# bwrap is the sandbox, and Claude Code's own also needs socat. OpenCode needs rg. The tests use the rest.
missing=$(for tool in bwrap socat rg ip curl openssl; do command -v $tool >/dev/null || echo $tool; done)
if [ -n "$missing" ] && command -v apt-get >/dev/null; then
    [ "$(id -u)" = 0 ] && root= || root=sudo
    $root apt-get update -qq
    $root apt-get install -y -qq bubblewrap socat ripgrep iproute2 curl openssl >/dev/null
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
