"""Switch the feed to GeoClue on and off, in its configuration, its confinement and its unit, and in kfdad's."""

import re
from pathlib import Path

from kfdad.errors import KfdadError
from kfdad.service.api.nmea import UPLOAD_REFUSAL, geoclue_would_upload
from kfdad.storage.files import replacing

# Each under /etc.
CONFIG, SETTINGS, DROP_IN = "kfdad/config.yaml", "geoclue/geoclue.conf", "geoclue/conf.d/80-kfdad.conf"
PROFILE, PROFILE_ADDITIONS = "apparmor.d/usr.libexec.geoclue", "apparmor.d/local/usr.libexec.geoclue"
UNIT_DROP_IN = "systemd/system/geoclue.service.d/kfdad.conf"
_UNIT = """# When kfdad's socket closes, GeoClue spins and never connects again. So it restarts with kfdad.
[Unit]
Wants=kfdad.service
After=kfdad.service
PartOf=kfdad.service
"""


def _read(path: Path) -> str:
    return path.read_text() if path.exists() else ""


def _write(path: Path, text: str) -> None:
    if text != _read(path):
        path.parent.mkdir(0o755, parents=True, exist_ok=True)
        with replacing(path, path.stat().st_mode & 0o777 if path.exists() else 0o644) as file:
            file.write(text.encode())


def _own_file(path: Path, text: str, wanted: bool) -> None:
    _write(path, text) if wanted else path.unlink(missing_ok=True)


def _without(text: str, line: str) -> str:
    return re.sub(f"^{re.escape(line)}", "", text, flags=re.MULTILINE)


def _appended(text: str, line: str) -> str:
    return text + "\n" * (text[-1:] not in "\n") + line


def _point_geoclue(etc: Path, socket: Path, enabled: bool, reads_drop_ins: bool) -> None:
    line = f"nmea-socket={socket}\n"
    settings, section = _without(_read(etc / SETTINGS), line), f"[network-nmea]\n{line}enable=true\n"
    others = [settings, *(each.read_text() for each in (etc / DROP_IN).parent.glob("*.conf") if each != etc / DROP_IN)]
    if enabled and any(re.search(r"^\s*nmea-socket\s*=\s*\S", each, re.MULTILINE) for each in others):
        raise KfdadError("GeoClue already reads another NMEA socket; remove its nmea-socket line first")
    if enabled and not reads_drop_ins:
        settings, found = re.subn(r"^\[network-nmea\].*\n", lambda head: head[0] + line, settings, flags=re.MULTILINE)
        settings = settings if found else f"{settings}\n{section}"
    _write(etc / SETTINGS, settings)
    _own_file(etc / DROP_IN, section, enabled and reads_drop_ins)


def set_feed(enabled: bool, etc: Path, socket: Path, reads_drop_ins: bool) -> None:
    """GeoClue reads drop-ins from its version 2.7 on."""
    if enabled and not (etc / SETTINGS).exists():
        raise KfdadError("GeoClue is not installed; install the package geoclue-2.0 first")
    if enabled and geoclue_would_upload((etc / SETTINGS).parent):
        raise KfdadError(UPLOAD_REFUSAL)
    _point_geoclue(etc, socket, enabled, reads_drop_ins)
    rule = f"{socket} rw,\n"
    additions = _without(_read(etc / PROFILE_ADDITIONS), rule)
    _write(etc / PROFILE_ADDITIONS, _appended(additions, rule) if enabled and (etc / PROFILE).exists() else additions)
    _own_file(etc / UNIT_DROP_IN, _UNIT, enabled)
    own = re.sub(r"^geoclue\s*:.*\n?", "", _read(etc / CONFIG), flags=re.MULTILINE)
    _write(etc / CONFIG, _appended(own, "geoclue: true\n") if enabled else own)
