"""Real polkit and logind decide who learns the position."""

import re

import pytest
from rig import LOCATOR, SSIDS, Watcher, at_seat, journal, remotely, sh, until

GET_POSITION = f"busctl call {LOCATOR} GetPosition"
SECRETS = re.compile("|".join(["kitchen", "office", "bedroom", "02:00:00", *SSIDS]))


def test_a_person_at_the_seat_may_read_and_pause_but_only_an_administrator_manages():
    assert "located" in at_seat("guest", GET_POSITION).stdout
    at_seat("guest", "sh -c 'kfdad where && kfdad pause && kfdad resume'")
    assert at_seat("guest", "kfdad survey list", check=False).returncode == 6
    assert "kitchen" in at_seat("owner", "kfdad survey list").stdout


def test_so_may_the_services_of_their_desktop():
    assert SECRETS.search(at_seat("owner", "systemd-run --user -q --wait --pipe kfdad where").stdout)


def test_the_login_screen_may_not():
    assert at_seat("greeter", "kfdad where", "greeter", check=False).returncode == 6
    assert at_seat("greeter", GET_POSITION, "greeter", check=False).returncode


def test_an_administrator_away_from_the_seat_needs_a_password():
    until(lambda: "owner" not in sh("loginctl list-sessions").stdout)
    assert remotely("owner", "kfdad export /tmp/stolen", check=False).returncode == 6


@pytest.mark.parametrize(
    "route",
    [
        "kfdad where",
        "timeout 3 nc -d -U /run/kfdad/position.sock",
        """sh -c 'echo {\\"op\\":\\"health\\"} | timeout 5 nc -U /run/kfdad/control.sock'""",
        GET_POSITION,
        f"busctl call {LOCATOR} Subscribe",
        f"busctl call {LOCATOR} Pause",
        "busctl call org.kfdad.Locator1 / org.freedesktop.DBus.ObjectManager GetManagedObjects",
        "timeout 4 dbus-monitor --system",
        "sh -c 'journalctl -u kfdad; systemctl status kfdad; systemctl show kfdad'",
        "sh -c 'ls -laR /var/lib/kfdad; cat /var/lib/kfdad/surveys.sqlite3 /proc/$(pgrep -o kfdad)/environ'",
    ],
)
def test_another_user_gets_nothing_by_any_route(route):
    with Watcher() as watcher:
        watcher.sees(state="located")
        done = remotely("remote", route, check=False)
        assert not SECRETS.search(done.stdout + done.stderr)
        assert "located" not in done.stdout
        assert not any("paused" in fix.get("reason", "") for fix in watcher.fixes)


def test_group_members_may_read_until_they_are_removed_but_never_the_files():
    sh("usermod -aG kfdad remote")
    assert remotely("remote", "ls /var/lib/kfdad", check=False).returncode
    with Watcher("setpriv --reuid=remote --regid=remote --init-groups") as watcher:
        watcher.sees(state="located")
        sh("gpasswd -d remote kfdad")
        watcher.sees(reason="no permission")
        until(lambda: watcher.process.poll() is not None)


def test_even_root_finds_no_place_or_network_in_the_journal():
    assert "ready on" in journal()
    assert not SECRETS.search(journal())
