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

need_vm_tools() {
    need_packages qemu-system-x86 mmdebstrap debian-archive-keyring e2fsprogs systemd xz-utils
}

# need_python VERSION: prints the path of that Python, which comes from conda-forge if the system has none.
need_python() {
    if "python$1" -V >/dev/null 2>&1; then
        command -v "python$1"
        return
    fi
    prefix=$PWD/.venv-python$1
    [ -x "$prefix/bin/python" ] || micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "python=$1" >&2
    echo "$prefix/bin/python"
}

# need_venv FOLDER PYTHON PIP-ARGUMENT...: a virtual environment, which is made again when its arguments change.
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
