#!/bin/sh
# Run the linters and the tests. Arguments go to pytest.
set -eu
cd "$(dirname "$0")"
. scripts/setup.sh
need_packages dbus-daemon dbus-bin git mosquitto mosquitto-clients jq librsvg2-bin netcat-openbsd openssl poppler-utils python3-gi shellcheck
# Ubuntu's Chromium is a snap, which a test should not install; the browser tests then say that they skip.
if grep -q '^ID=debian' /etc/os-release; then need_packages chromium fonts-dejavu-core; fi
command -v npm >/dev/null || need_packages npm
cmp -s package.json node_modules/installed || npm install --silent --no-package-lock --no-audit --no-fund
cp package.json node_modules/installed
need_venv .venv python3 --editable '.[test,lint]'

.venv/bin/ruff check .
.venv/bin/ruff format --check .
.venv/bin/mypy
.venv/bin/lint-imports >/dev/null || .venv/bin/lint-imports
npm run --silent check
shellcheck --external-sources ./*.sh scripts/* .ci/run tests/vm/run tests/vm/build-image debian/p*inst debian/p*rm
.venv/bin/pytest --numprocesses=auto "$@"
