# shellcheck shell=sh
# What demo.sh, test.sh and the VM test share.

# Install those Debian packages that are missing, with sudo if need be.
need_packages() {
    missing=
    for package; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing$missing" >&2
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    $sudo apt-get -qq update || true
    # shellcheck disable=SC2086
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get -y -qq --no-install-recommends install $missing >/dev/null
}

# need_venv FOLDER PYTHON PIP-ARGUMENT...: a virtual environment with this checkout in it.
need_venv() {
    venv=$1 python=$2
    shift 2
    stamp="$venv/installed-$({ echo "$PWD $*"; cat pyproject.toml; } | cksum | cut -d' ' -f1)"
    [ ! -e "$stamp" ] || return 0
    "$python" -c 'import ensurepip' 2>/dev/null || need_packages python3 python3-venv
    echo "Setting up $venv" >&2
    # shellcheck disable=SC2086
    "$python" -m venv ${VENV_OPTIONS:-} "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check "$@"
    touch "$stamp"
}
