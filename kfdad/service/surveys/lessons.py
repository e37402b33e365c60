"""Carry what models learn by themselves to the store, and back."""

import contextlib
import logging
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from kfdad.errors import KfdadError
from kfdad.positioning.tracking.site import Site
from kfdad.positioning.upkeep.memory import Learned, recall, restored
from kfdad.service.surveys.keeper import Keeper, explained
from kfdad.service.surveys.retrain import Group
from kfdad.storage.modelfile import ModelFile
from kfdad.storage.store import Store

log = logging.getLogger(__name__)


@dataclass
class Loaded:
    """A model in use."""

    path: Path
    group: Group
    file: ModelFile
    site: Site
    # For each site of the group, its era and what it has learned; None until that could be read.
    stored: list[tuple[int, Learned]] | None = None
    stored_lessons: int = 0

    @classmethod
    async def restored(cls, path: Path, group: Group, file: ModelFile, keeper: Keeper) -> "Loaded":
        loaded = cls(path, group, file, Site(file.model))
        with contextlib.suppress(KfdadError, OSError):  # the survey alone still serves
            loaded.stored = await keeper.transact(lambda store: [(store.era(n), store.learned(n)) for n in group])
            loaded.site.restore(restored(file.model, [learned for _, learned in loaded.stored]))
        return loaded

    def save(self, keeper: Keeper) -> None:
        learner = self.site.learner
        if not self.stored or learner.lessons == self.stored_lessons:
            return
        self.stored = stored = [
            (era, recall(learner, self.file.model, number, earlier))
            for number, (era, earlier) in enumerate(self.stored)
        ]
        self.stored_lessons = learner.lessons

        def write(store: Store) -> None:
            with store.transaction():
                for site, (era, learned) in zip(self.group, stored, strict=True):
                    store.set_learned(site, era, learned)
            store.erase_log()  # its earlier versions would tell in which order places were visited

        keeper.submit(write).add_done_callback(self._saved)

    def _saved(self, outcome: Future[None]) -> None:
        if isinstance(error := outcome.exception(), Exception):
            log.warning("what was learned is not yet stored: %s", explained(error))
            self.stored_lessons = -1  # so that it is tried again
