"""Keep a model for the sites in the store, retraining whenever one is missing, damaged or outdated."""

import asyncio
import contextlib
import json
import logging
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from kfdad.errors import InputError, KfdadError
from kfdad.positioning.settings import Settings
from kfdad.positioning.tracking.site import Site
from kfdad.positioning.upkeep.memory import Learned, recall, restored
from kfdad.service import linking
from kfdad.service.engine import NO_SURVEY, Engine
from kfdad.service.retrain import Group, group_of, model_path, source_of
from kfdad.storage.modelfile import ModelFile, load_model
from kfdad.storage.store import Store

log = logging.getLogger(__name__)
T = TypeVar("T")

_SAVE_INTERVAL_S = 300.0
_UNTRAINED = "no survey could be trained: `kfdad doctor` says why, and tries again"


@dataclass
class Loaded:
    """A model in use."""

    group: Group
    file: ModelFile
    site: Site
    stored: list[Learned] | None = None  # for each site of the group; None until it could be read
    stored_lessons: int = 0


class Library:
    def __init__(self, state_dir: Path, engine: Engine, settings: Settings) -> None:
        self.state_dir, self.settings = state_dir, settings
        self.failures: dict[int, str] = {}
        self._engine = engine
        self._loaded: list[Loaded] = []
        self._store: Store | None = None
        self._thread = ThreadPoolExecutor(1, "store")
        self._changed, self._settled = asyncio.Event(), asyncio.Event()
        for leftover in state_dir.glob(".*.part"):
            leftover.unlink()
        self._saved_s = time.monotonic()
        engine.on_scan = self._save_now_and_then
        self.changed()

    def loaded(self, site: int | None) -> Loaded | None:
        return next((each for each in self._loaded if site in each.group), None)

    @property
    def travellers(self) -> set[str]:
        return {bssid for each in self._loaded for bssid in each.file.model.travellers}

    def _transact(self, work: Callable[[Store], T]) -> T:
        self._store = self._store or Store(self.state_dir)
        with self._store.transaction():
            return work(self._store)

    async def with_store(self, work: Callable[[Store], T]) -> T:
        """One transaction, off the loop: a commit waits for the disk."""
        return await asyncio.wrap_future(self._thread.submit(self._transact, work))

    async def erase_log(self) -> None:
        if self._store:
            await asyncio.wrap_future(self._thread.submit(self._store.erase_log))

    def changed(self) -> None:
        self._engine.training = True
        self._settled.clear()
        self._changed.set()

    async def settled(self) -> None:
        """Wait until the models reflect every change so far."""
        await self._settled.wait()

    async def run(self) -> None:
        while True:
            await self._changed.wait()
            self._changed.clear()
            await self._synchronise()
            if not self._changed.is_set():
                self._engine.training = False
                self._engine.without_sites = _UNTRAINED if self.failures else NO_SURVEY
                self._engine.sites_changed()
                self._settled.set()

    async def _synchronise(self) -> None:
        self.failures.clear()
        self.save_learned()  # training goes by it too
        try:
            revisions, groups = await self.with_store(
                lambda store: (found := store.revisions(), linking.groups(store, found))
            )
        except (KfdadError, OSError) as error:  # on a full disk it cannot even be opened, but the models still serve
            log.error("%s", error)
            for path in self.state_dir.glob("site-*.model"):
                await self._load(path)
            self.failures[0] = str(error)
            return
        # An outdated model serves until the next is ready, unless one of its sites is no more.
        self._use([each for each in self._loaded if revisions.keys() >= set(each.group)])
        for loaded in (each for each in self._loaded if each.stored is None):
            await self._restore(loaded)
        paths = {group: model_path(self.state_dir, group) for group in groups}
        for path in set(self.state_dir.glob("site-*")) - set(paths.values()):
            path.unlink()
        sources = {group: source_of(group, revisions, self.settings) for group in groups}
        # Load all that is ready before training anything, so that those sites answer meanwhile.
        for group in groups:
            if not self._has(sources[group]):
                await self._load(paths[group], set(revisions))
        for group in (group for group in groups if not self._has(sources[group])):
            if failure := await self._train(group):
                log.error("training site %d failed; `kfdad doctor` says why", group[0])
                self.failures.update(dict.fromkeys(group, failure))
            await self._load(paths[group], set(revisions))

    def _has(self, source: str) -> bool:
        return any(each.file.source == source for each in self._loaded)

    async def _load(self, path: Path, existing: set[int] | None = None) -> None:
        try:
            file = await asyncio.to_thread(load_model, path)
            group = group_of(file.source)
        except (InputError, OSError, ValueError):
            return
        if existing is not None and not existing >= set(group):
            path.unlink()
        elif not self._has(file.source):
            self.save_learned()
            loaded = Loaded(group, file, Site(file.model))
            await self._restore(loaded)
            self._use([*(each for each in self._loaded if not set(each.group) & set(group)), loaded])
            self._engine.sites_changed()

    def _use(self, loaded: list[Loaded]) -> None:
        if list(map(id, loaded)) != list(map(id, self._loaded)):
            self._loaded = sorted(loaded, key=lambda each: each.group)
            self._engine.tracker.set_sites([each.site for each in self._loaded])

    async def _train(self, group: Group) -> str | None:
        """Gives the reason if it fails."""
        arguments = (str(self.state_dir), json.dumps(group), json.dumps(vars(self.settings)), str(os.getpid()))
        # -P: the daemon's working directory must not supply modules.
        child = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", "kfdad.service.retrain", *arguments, stderr=asyncio.subprocess.PIPE
        )
        try:
            _, complaint = await child.communicate()
        finally:
            with contextlib.suppress(ProcessLookupError):
                child.kill()
            await child.wait()
        if child.returncode == 0:
            return None
        return complaint.decode(errors="replace").strip().rpartition("\n")[2] or "training was killed"

    # What the sites learn by themselves

    async def _restore(self, loaded: Loaded) -> None:
        with contextlib.suppress(KfdadError, OSError):  # the survey alone still serves
            loaded.stored = await self.with_store(lambda store: list(map(store.learned, loaded.group)))
            loaded.site.restore(restored(loaded.file.model, loaded.stored))
            loaded.stored_lessons = 0

    async def change_learned(self, change: Callable[[Store], T]) -> T:
        """Make a change in the store to what has been learned, and go on from there."""
        self.save_learned()
        result = await self.with_store(change)
        for loaded in self._loaded:
            await self._restore(loaded)
        self._engine.tracker.reset()
        return result

    def _save_now_and_then(self) -> None:
        """Prompted by scans and not by a timer, which would wake an idle daemon."""
        if time.monotonic() - self._saved_s > _SAVE_INTERVAL_S:
            self._saved_s = time.monotonic()
            self._save()

    def save_learned(self) -> None:
        """Up to the latest scan. It is written before any later work on the store, and before the daemon ends."""
        self._engine.tracker.learn()
        self._save()

    def _save(self) -> None:
        for loaded in self._loaded:
            learner, model = loaded.site.learner, loaded.file.model
            if loaded.stored and learner.lessons != loaded.stored_lessons:
                loaded.stored = [recall(learner, model, *each) for each in enumerate(loaded.stored)]
                loaded.stored_lessons = learner.lessons
                self._thread.submit(self._write, loaded, dict(zip(loaded.group, loaded.stored, strict=True)))

    def _write(self, loaded: Loaded, learned: dict[int, Learned]) -> None:
        def write(store: Store) -> None:
            for site, its in learned.items():
                store.set_learned(site, its)

        try:
            self._transact(write)
            assert self._store
            self._store.erase_log()  # its earlier versions would tell in which order places were visited
        except (KfdadError, OSError) as error:
            log.warning("what was learned is not yet stored: %s", error)
            loaded.stored_lessons = -1  # so that it is tried again
