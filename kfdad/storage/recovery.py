"""Open the store, keep its last good copy, and go back to that after damage."""

import json
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from kfdad.errors import DamageError
from kfdad.protocol import Damage
from kfdad.storage.files import replacing
from kfdad.storage.migration import migrate
from kfdad.storage.store import Store

STORE, COPY, _NOTICE = "surveys.sqlite3", "surveys.copy.sqlite3", "damage.json"
_SET_ASIDE = "damaged-"


def model_path(state_dir: Path, site: int | str) -> Path:
    return state_dir / f"site-{site}.model"


def model_paths(state_dir: Path) -> list[Path]:
    return sorted(state_dir.glob(model_path(state_dir, "*").name))


def _opened(path: Path) -> Store:
    store = Store(path)
    try:
        migrate(store)
    except BaseException:
        store.close()
        raise
    return store


def open_store(state_dir: Path) -> Store:
    path = state_dir / STORE
    # SQLite would take this for a new store.
    if not (path.exists() and path.stat().st_size) and ((state_dir / COPY).exists() or model_paths(state_dir)):
        raise DamageError(f"{path} is missing or empty")
    return _opened(path)


@contextmanager
def reading(state_dir: Path) -> Iterator[Store]:
    """One unchanging view of the store, on a connection of its own."""
    with closing(open_store(state_dir)) as store, store.transaction():
        yield store


def check_and_copy(state_dir: Path) -> None:
    with reading(state_dir) as store:
        store.check()
        with replacing(state_dir / COPY) as copy:
            store.copy_to(Path(copy.name))


def erase_copies(state_dir: Path) -> None:
    (state_dir / COPY).unlink(missing_ok=True)
    for folder in state_dir.glob(f"{_SET_ASIDE}*"):
        shutil.rmtree(folder)


def recover(state_dir: Path) -> Store:
    """Set the damaged store aside, and go on from the copy or else from nothing. A crash makes it start again."""
    copy, copied, sites = state_dir / COPY, None, {}
    with suppress(DamageError, FileNotFoundError):
        if (status := copy.stat()).st_size:
            with closing(_opened(copy)) as store:
                store.check()
                copied, sites = status.st_mtime, store.names()
    aside = Path(tempfile.mkdtemp(dir=state_dir, prefix=_SET_ASIDE + time.strftime("%Y-%m-%d-")))
    stranded = set(model_paths(state_dir)) - {model_path(state_dir, site) for site in sites}
    set_damage(state_dir, Damage(time.time(), str(aside), copied, sorted(path.name for path in stranded)))
    # The store itself comes last, so that its log is never left for the copy to take as its own.
    for name in (*([] if copied else [COPY]), f"{STORE}-wal", f"{STORE}-shm", STORE):
        with suppress(FileNotFoundError):
            (state_dir / name).rename(aside / name)
    if copied:
        copy.rename(state_dir / STORE)
    store = _opened(state_dir / STORE)
    with store.transaction():
        # No new site may be taken for one that was lost, and whose model still serves.
        store.execute("INSERT INTO sites (id) SELECT max(coalesce(max(id), 0) + 1, ?) FROM sites", int(time.time()))
    return store


def read_damage(state_dir: Path) -> Damage | None:
    try:
        return Damage(*json.loads((state_dir / _NOTICE).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def set_damage(state_dir: Path, damage: Damage | None) -> None:
    if damage is None:
        (state_dir / _NOTICE).unlink(missing_ok=True)
        return
    with replacing(state_dir / _NOTICE) as file:
        file.write(json.dumps(damage).encode())
