"""Keep a tracker for each site in the store, retraining whenever a model is missing, damaged or outdated."""

import asyncio
import contextlib
import json
import logging
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from kfdad.errors import InputError, KfdadError
from kfdad.positioning.adaptation import Learned
from kfdad.positioning.settings import Settings
from kfdad.positioning.tracker import Tracker
from kfdad.service.engine import NO_SURVEY, Engine
from kfdad.service.retrain import model_path, source_of
from kfdad.storage.modelfile import ModelFile, load_learned, load_model, save_learned
from kfdad.storage.store import Store

log = logging.getLogger(__name__)
T = TypeVar("T")

_SAVE_INTERVAL_S = 300.0
_UNTRAINED = "no survey could be trained: `kfdad doctor` says why, and tries again"


class Library:
    def __init__(self, state_dir: Path, engine: Engine, settings: Settings) -> None:
        self.state_dir, self.settings = state_dir, settings
        self.models: dict[int, ModelFile] = {}
        self.failures: dict[int, str] = {}
        self._engine, self._trackers = engine, engine.locator.trackers
        self._store: Store | None = None
        self._thread = ThreadPoolExecutor(1, "store")
        self._saved_scans: dict[int, int] = {}
        self._changed, self._settled = asyncio.Event(), asyncio.Event()
        for leftover in state_dir.glob(".*.part"):
            leftover.unlink()
        self._saved_s = time.monotonic()
        engine.on_scan = self._save_now_and_then
        self.changed()

    async def with_store(self, work: Callable[[Store], T]) -> T:
        """One transaction, off the loop: a commit waits for the disk."""

        def transact() -> T:
            self._store = self._store or Store(self.state_dir)
            with self._store.transaction():
                return work(self._store)

        return await asyncio.wrap_future(self._thread.submit(transact))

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
        try:
            revisions = await self.with_store(Store.revisions)
        except (KfdadError, OSError) as error:  # on a full disk it cannot even be opened, but the models still serve
            log.error("%s", error)
            for path in self.state_dir.glob("site-*.model"):
                await self._load(int(path.stem.removeprefix("site-")), "")
            self.failures[0] = str(error)
            return
        for site in self.models.keys() - revisions.keys():
            self._drop(site)
        current = {model_path(self.state_dir, site).stem for site in revisions}
        for path in self.state_dir.glob("site-*"):
            if path.stem not in current:
                path.unlink()
        # Load all that is ready before training anything, so that those sites answer meanwhile.
        for site in [site for site in revisions if not await self._load(site, revisions[site])]:
            if failure := await self._train(site):
                log.error("training site %d failed; `kfdad doctor` says why", site)
                self.failures[site] = failure
            await self._load(site, revisions[site])

    async def _load(self, site: int, revision: str) -> bool:
        """Use the best model at hand, even an outdated one. True if it is current."""
        source = source_of(revision, self.settings)
        if site not in self.models or self.models[site].source != source:
            try:
                saved = await asyncio.to_thread(load_model, model_path(self.state_dir, site))
            except (InputError, OSError):
                return False
            if site not in self.models or saved.source != self.models[site].source:
                self._drop(site)
                self.models[site], self._trackers[site] = saved, Tracker(saved.model)
                self._trackers[site].adaptation.restore(load_learned(self._learned_path(site), saved))
                self._saved_scans[site] = self._trackers[site].adaptation.learned.scans
                self._engine.sites_changed()
        return self.models[site].source == source

    def _drop(self, site: int) -> None:
        if self.models.pop(site, None):
            del self._trackers[site]
            self._engine.locator.reset()

    async def _train(self, site: int) -> str | None:
        """Gives the reason if it fails."""
        arguments = (str(self.state_dir), str(site), json.dumps(vars(self.settings)), str(os.getpid()))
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

    def _learned_path(self, site: int) -> Path:
        return model_path(self.state_dir, site).with_suffix(".learned")

    def _save_now_and_then(self) -> None:
        """Prompted by scans and not by a timer, which would wake an idle daemon."""
        if time.monotonic() - self._saved_s > _SAVE_INTERVAL_S:
            self.save_learned()

    def save_learned(self) -> None:
        self._saved_s = time.monotonic()
        for site, saved in self.models.items():
            learned = self._trackers[site].adaptation.learned
            if learned.scans != self._saved_scans[site]:
                with contextlib.suppress(OSError):  # on a full disk, it is simply learned again
                    save_learned(self._learned_path(site), learned, saved.source)
                    self._saved_scans[site] = learned.scans

    def reset_learned(self, site: int) -> None:
        self._learned_path(site).unlink(missing_ok=True)
        if site in self.models:
            self._trackers[site].adaptation.restore(Learned.nothing(self.models[site].model))
            self._saved_scans[site] = 0
