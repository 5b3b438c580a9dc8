#!/bin/sh
# A real Chat Completions server, in an environment of its own.
set -eu
place=.tools/chat-server
[ -e "$place/installed" ] && exit 0
"${PYTHON:-python3}" -m venv "$place"
"$place/bin/python" -m pip install -q torch==2.13.0
"$place/bin/python" -m pip install -q "transformers[serving]" torch==2.13.0
touch "$place/installed"
