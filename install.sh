#!/bin/sh
# Build the package from this checkout, install it and start the service. Run it again to upgrade.
set -eu
cd "$(dirname "$0")"
[ "$(id -u)" = 0 ] || { echo "This installs a system service. Run: sudo $0" >&2; exit 1; }
command -v apt-get >/dev/null || { echo "This needs Debian 12+ or Ubuntu 24.04+." >&2; exit 1; }
export DEBIAN_FRONTEND=noninteractive

apt-get -qq update || true # one broken third-party source should not stop us
apt-get -y -qq --no-install-recommends satisfy "$(sed -n 's/^Build-Depends: //p' debian/control)"
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
chmod 755 "$folder" # apt reads it as an unprivileged user
echo "Building the package..."
scripts/build-deb "$folder"
apt-get -y -qq --reinstall -o Dpkg::Options::=--force-confold install "$folder"/kfdad_*_all.deb

if [ -d /run/systemd/system ]; then
    systemctl start kfdad.service
    echo "kfdad is running. Stand in a room, and run: kfdad learn ROOM"
else
    echo "kfdad is installed, but systemd is not running here to start it."
fi
