"""The guest's simulated air, its users, and ways to act as them. It runs inside the VM, as root."""

import json
import random
import subprocess
import threading
import time
from pathlib import Path

CHANNELS = (1, 6, 11, 6, 1)
SSIDS = ("homenet", "homenet", "printer", "upstairs", "private_nomap")
# What the laptop hears from each access point, in dBm.
PLACES = {
    "kitchen": (-38, -62, -80, -70, -60),
    "office": (-62, -41, -63, -82, -60),
    "bedroom": (-79, -66, -40, -55, -60),
    "street": (-95, -95, -95, -35, -95),
}
LOCATOR = "org.kfdad.Locator1 /org/kfdad/Locator1 org.kfdad.Locator1"
PSK = "1" * 64


def sh(command, check=True, timeout=400):
    done = subprocess.run(
        command, shell=True, capture_output=True, text=True, timeout=timeout, stdin=subprocess.DEVNULL
    )
    assert not (check and done.returncode), f"{command}: {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def until(condition, timeout_s=60):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(0.3)
    return result


class Air:
    """wlan0 is the laptop. The access points live in a namespace of their own, unseen by NetworkManager."""

    def __init__(self):
        self.place = "kitchen"
        self._lock = threading.Lock()
        sh(f"modprobe mac80211_hwsim radios={len(CHANNELS) + 1} support_p2p_device=0 channels=2")
        sh("udevadm settle; iw reg set SY; ip netns add air; ip link set wlan0 up")  # 2.4 GHz only: quick sweeps
        for radio, (channel, ssid) in enumerate(zip(CHANNELS, SSIDS, strict=True), 1):
            lines = f"interface=wlan{radio} channel={channel} hw_mode=g ssid={ssid}"
            lines += f" wpa=2 wpa_key_mgmt=WPA-PSK rsn_pairwise=CCMP wpa_psk={PSK}"
            Path(f"/run/ap{radio}.conf").write_text(lines.replace(" ", "\n") + "\n")
            sh(f"iw phy phy{radio} set netns name air; ip netns exec air hostapd -B /run/ap{radio}.conf")
            sh(f"ip netns exec air iw dev wlan{radio} set txpower fixed 0")
        threading.Thread(target=self._fade, daemon=True).start()

    def carry_to(self, place, jitter_db=0):
        with self._lock:
            self.place = place or self.place
            for radio, dbm in enumerate(PLACES[self.place], 1):
                level = dbm + random.randint(-jitter_db, jitter_db)
                Path(f"/sys/kernel/debug/ieee80211/phy{radio}/hwsim/rx_rssi").write_text(str(level & 0xFFFFFFFF))

    def _fade(self):
        while True:
            self.carry_to(None, 2)
            time.sleep(0.7)


def at_seat(user, command, session_class="user", check=True):
    """In a real logind session on the machine's own screen."""
    session = f"-E XDG_SEAT=seat0 -E XDG_VTNR=1 -E XDG_SESSION_TYPE=tty -E XDG_SESSION_CLASS={session_class}"
    return sh(f"systemd-run -q --wait --pipe --uid={user} -p PAMName=login {session} {command}", check)


def remotely(user, command, check=True):
    return sh(f"setpriv --reuid={user} --regid={user} --init-groups {command}", check)


def where():
    return json.loads(sh("kfdad where --json", check=False).stdout)


def status():
    return json.loads(sh("kfdad status --json").stdout)


def configure(text):
    Path("/etc/kfdad/config.yaml").write_text(text)
    sh("systemctl reload kfdad")
    time.sleep(1)


def journal():
    return sh("journalctl -u kfdad -o export").stdout


class Watcher:
    """A subscriber that we did not write."""

    def __init__(self, prefix=""):
        self.fixes, self._seen = [], 0
        self.process = subprocess.Popen(
            f"exec {prefix} nc -d -U /run/kfdad/position.sock", shell=True, stdout=subprocess.PIPE
        )
        threading.Thread(target=lambda: self.fixes.extend(map(json.loads, self.process.stdout)), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def times(self):
        return [each["time"] for each in self.fixes if each["type"] == "fix"]

    def sees(self, timeout_s=60, **wanted):
        """The first fix that has these values, after the last one that this gave."""

        def matches(fix):
            return fix["type"] == "fix" and all(value in fix.get(key, "") for key, value in wanted.items())

        try:
            fix = until(lambda: next(filter(matches, self.fixes[self._seen :]), None), timeout_s)
        except AssertionError:
            raise AssertionError(f"no {wanted}; the last were {self.fixes[-3:]}") from None
        self._seen = self.fixes.index(fix, self._seen) + 1
        return fix
