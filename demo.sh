#!/bin/sh
# Run the demo from a checkout. With --map, it shows in the browser.
set -eu
cd "$(dirname "$0")"
. scripts/setup.sh
need_venv .venv python3 --editable .
exec .venv/bin/kfdad demo "$@"
