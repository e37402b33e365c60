import os
import tempfile
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import hypothesis
import pytest

from fakes.processes import Daemon, PrivateBus, kfdad
from fakes.surveyed import flat_model, flat_survey
from kfdad.storage.modelfile import ModelFile, save_model
from kfdad.storage.scanlog import write_log

# Seeded and quick. FUZZ_EXAMPLES=20000 searches further, from new seeds.
_examples = int(os.environ.get("FUZZ_EXAMPLES", 0))
hypothesis.settings.register_profile(
    "kfdad",
    derandomize=not _examples,
    max_examples=_examples or 60,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("kfdad")


@pytest.fixture(autouse=True)
def folder(monkeypatch):
    """Every test's sockets, store and bus are private. The path is short, as a socket's must be."""
    with tempfile.TemporaryDirectory(prefix="kfdad-") as name:
        Path(name).chmod(0o755)
        monkeypatch.setenv("KFDAD_RUNTIME_DIR", f"{name}/run")
        monkeypatch.setenv("KFDAD_STATE_DIR", f"{name}/state")
        monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={name}/bus")
        monkeypatch.setenv("XDG_CONFIG_HOME", f"{name}/xdg")
        monkeypatch.setenv("XDG_STATE_HOME", f"{name}/xdg")
        monkeypatch.delenv("NOTIFY_SOCKET", raising=False)
        yield Path(name)


@pytest.fixture
def bus(folder):
    bus = PrivateBus(folder)
    yield bus
    bus.stop()


@pytest.fixture
def daemon(folder):
    """Not started yet."""
    daemon = Daemon(folder)
    yield daemon
    daemon.stop()
    assert not daemon.process or "Traceback" not in daemon.log, daemon.log


@pytest.fixture
def survey_file(folder):
    write_log(folder / "survey.jsonl", flat_survey())
    return folder / "survey.jsonl"


@pytest.fixture
def model_file(folder):
    save_model(folder / "home.model", ModelFile(flat_model(), "", []))
    return folder / "home.model"


@pytest.fixture
def surveyed(daemon, survey_file):
    """A running daemon that knows the flat as the site "home"."""
    daemon.start()
    kfdad("import", survey_file, "--site", "home")
    return daemon
