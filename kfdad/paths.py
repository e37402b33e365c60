"""Where the sockets and the store are, for the daemon and its clients alike."""

import os
from pathlib import Path

POSITION_SOCKET = "position.sock"
CONTROL_SOCKET = "control.sock"


def runtime_dir(configured: str | None = None) -> Path:
    return Path(os.environ.get("KFDAD_RUNTIME_DIR") or configured or "/run/kfdad")


def state_dir(configured: str | None = None) -> Path:
    return Path(os.environ.get("KFDAD_STATE_DIR") or configured or "/var/lib/kfdad")
