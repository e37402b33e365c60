"""Where the tests find their inputs, and when they skip."""

import os
import shutil
from pathlib import Path

import pytest

from fakes.processes import kfdad

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="acting as a second user needs root")


def shared(name):
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(
            f"needs the public data in ../shared/{name}, which is other people's work and not in this repository"
        )
    return path


def start_with_stored(daemon, version, stored_as):
    """Start it on the fixture of a format version, as a "store" or a "site file"."""
    folder = FIXTURES / f"version-{version}"
    if stored_as == "store":
        daemon.state.mkdir()
        shutil.copy(folder / "surveys.sqlite3", daemon.state)
    daemon.start()
    if stored_as == "site file":
        kfdad("import", folder / "home.kfdad")
