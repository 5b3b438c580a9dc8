#!/bin/sh
# Plays out the story in README.md, in a new folder. It needs no key and makes no model calls.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
cd "${1:-$(mktemp -d)}"
cp "$here/plan.yaml" "$here/reader.py" .

# Shows a command and runs it. `retire` exits 1, and is part of the story.
step() {
    printf '\n$ fairtrial %s\n' "$*"
    fairtrial "$@" || [ $? -eq 1 ]
}

invoices="generate invoices --seed 146 --lines 40"
step $invoices --noise 0 --out clean.jsonl
step $invoices --noise 0.04 --damage invoice_number,po_number --out noisy.jsonl
step audit noisy.jsonl --before clean.jsonl
step register plan.yaml
step run plan.yaml --out run
step regrade run --drop invoice_number --drop po_number
step $invoices --noise 0.04 --out honest.jsonl
step audit honest.jsonl
