"""The daemon's configuration. config/config.yaml documents every key."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from kfdad.errors import InputError
from kfdad.fields import at, number, shown
from kfdad.positioning.settings import DEFAULT, NAMES, PRESETS, Settings
from kfdad.yamlfile import Section, read_yaml

DEFAULT_PATH = Path("/etc/kfdad/config.yaml")
BACKENDS = ("auto", "nl80211", "networkmanager", "replay")


@dataclass(frozen=True)
class Config:
    backend: str = "auto"
    interface: str | None = None
    replay: str | None = None
    speed: float = 1.0
    model: str | None = None
    runtime_dir: str | None = None
    state_dir: str | None = None
    bus: str | None = None
    geoclue: bool = False
    method: Settings = DEFAULT


def _one_of(value: Any, key: str, choices: Any) -> Any:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{key} must be one of {', '.join(choices)}, not {shown(value)}")
    return value


def _plain(key: str, value: Any) -> Any:
    if key == "backend":
        return _one_of(value, key, BACKENDS)
    if key == "speed":
        return number(value, key, 0.001, 1e9)
    if not isinstance(value, bool if key == "geoclue" else str):
        raise InputError(f"{key} must be {'true or false' if key == 'geoclue' else 'text'}, not {shown(value)}")
    return value


def _method(section: Any, where: str) -> Settings:
    if not isinstance(section, Section):
        raise InputError(f"{where}: method must hold keys, such as `preset: paper`")
    section.allow_only(["preset", *NAMES])
    with at(section.lines.get("preset")):
        settings = PRESETS[_one_of(section.pop("preset", "default"), "preset", PRESETS)]
    for key, value in section.items():
        with at(section.lines[key]):
            settings = settings.giving(**{key: value})
    return settings


def read_config(path: Path | None) -> Config:
    """With no path, the system's file if there is one."""
    if path is None and not DEFAULT_PATH.exists():
        return Config()
    path = path or DEFAULT_PATH
    document = read_yaml(path)
    if document is None:
        return Config()
    if not isinstance(document, Section):
        raise InputError(f"{path}:1: expected lines such as `backend: auto`")
    document.allow_only(["m", *(field.name for field in fields(Config))])
    given = {key: value for key, value in document.items() if value is not None}
    config = Config(method=_method(given.pop("method"), document.lines["method"])) if "method" in given else Config()
    for key, value in given.items():
        with at(document.lines[key]):
            if key == "m":
                number(value, key, 1, 100)
                config = replace(config, method=config.method.giving(window_scans=value))
            else:
                config = replace(config, **{key: _plain(key, value)})
    if config.replay and "backend" not in given:
        config = replace(config, backend="replay")
    return config
