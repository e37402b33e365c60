"""Where the tests find their inputs, and when they skip."""

import os
from pathlib import Path

import pytest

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
