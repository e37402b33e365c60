"""Switch the feed to GeoClue on and off, by editing one line in each of two configuration files."""

import re
from pathlib import Path

from kfdad.errors import KfdadError
from kfdad.service.api.nmea import UPLOAD_REFUSAL, geoclue_would_upload
from kfdad.storage.files import replacing


def _rewrite(path: Path, text: str) -> None:
    status = path.stat() if path.exists() else None
    with replacing(path.resolve(), status.st_mode & 0o777 if status else 0o644) as file:
        file.write(text.encode())


def _pointed_at(settings: str, socket: Path, enabled: bool) -> str:
    """GeoClue's main file is edited, because its version 2.6 reads no drop-ins."""
    line = f"nmea-socket={socket}\n"
    settings = re.sub(f"^{re.escape(line)}", "", settings, flags=re.MULTILINE)
    if not enabled:
        return settings
    if re.search(r"^\s*nmea-socket\s*=\s*\S", settings, re.MULTILINE):
        raise KfdadError("GeoClue already reads another NMEA socket; remove its nmea-socket line first")
    settings, found = re.subn(r"^\[network-nmea\].*\n", lambda section: section[0] + line, settings, flags=re.MULTILINE)
    return settings if found else f"{settings}\n[network-nmea]\n{line}enable=true\n"


def set_feed(enabled: bool, config: Path, geoclue_dir: Path, socket: Path) -> None:
    settings = geoclue_dir / "geoclue.conf"
    if enabled and not settings.exists():
        raise KfdadError("GeoClue is not installed; install the package geoclue-2.0 first")
    if enabled and geoclue_would_upload(geoclue_dir):
        raise KfdadError(UPLOAD_REFUSAL)
    if settings.exists():
        _rewrite(settings, _pointed_at(settings.read_text(), socket, enabled))
    own = re.sub(r"^geoclue\s*:.*\n?", "", config.read_text() if config.exists() else "", flags=re.MULTILINE)
    _rewrite(config, own.removesuffix("\n") + "\ngeoclue: true\n" if enabled else own)
