"""Keep a model for the sites in the store, retraining whenever one is missing, damaged or outdated."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from kfdad.engine.messages import LessonWanted, SitesSet
from kfdad.errors import InputError
from kfdad.positioning.settings import Settings
from kfdad.protocol import Revision
from kfdad.reasons import Reason
from kfdad.service.loop import Loop
from kfdad.service.surveys import linking
from kfdad.service.surveys.keeper import Keeper, explained
from kfdad.service.surveys.lessons import Loaded
from kfdad.service.surveys.retrain import Group, group_of, source_of, train_in_child
from kfdad.storage import recovery
from kfdad.storage.modelfile import load_model
from kfdad.storage.store import Store

log = logging.getLogger(__name__)


class _Wanted(NamedTuple):
    sources: dict[Group, str]
    revisions: list[Revision]
    unscrubbed: bool


class Library:
    def __init__(self, state_dir: Path, loop: Loop, settings: Settings) -> None:
        self.state_dir, self._settings, self._loop = state_dir, settings, loop
        self.failures: dict[int, str] = {}  # of training, by site
        self.trouble: str | None = None  # with the state directory
        self._revisions: list[Revision] = []
        self._loaded: list[Loaded] = []
        self.version = 0  # grows with each change of a survey or a model
        self._announced = asyncio.Event()
        running = asyncio.get_running_loop()
        self.keeper = Keeper(state_dir, lambda: running.call_soon_threadsafe(self.changed))
        self._changed, self._settled, self._read = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self.changed()

    def loaded(self, site: int | None) -> Loaded | None:
        return next((each for each in self._loaded if site in each.group), None)

    @property
    def travellers(self) -> set[str]:
        return {bssid for each in self._loaded for bssid in each.file.model.travellers}

    async def revisions(self) -> list[Revision]:
        """As last read, so that asking never waits behind a long import."""
        await self._read.wait()
        return self._revisions

    def changed(self, settings: Settings | None = None) -> None:
        self._settings = settings or self._settings
        self._settled.clear()
        self._changed.set()
        self._use(self._loaded)

    async def settled(self) -> None:
        """Wait until the models, and the store's copy, reflect every change so far."""
        await self._settled.wait()

    @property
    def training(self) -> bool:
        return not self._settled.is_set()

    async def next_version(self, version: int) -> None:
        if version == self.version:
            await self._announced.wait()

    async def run(self) -> None:
        while True:
            await self._changed.wait()
            self._changed.clear()
            self.failures, self.trouble = {}, None
            with self._carrying_on():
                await self._synchronise()
            if not self._read.is_set():  # on a full disk the store cannot even be opened
                for path in recovery.model_paths(self.state_dir):
                    await self._load(path)
            self._read.set()
            if not self._changed.is_set():
                self._settled.set()
                self._use(self._loaded)

    @contextmanager
    def _carrying_on(self) -> Iterator[None]:
        """Whatever is wrong in the state directory, the models that there are go on serving."""
        try:
            yield
        except Exception as error:
            self.trouble = str(explained(error))
            log.error("%s", self.trouble)

    def _wanted(self, store: Store) -> _Wanted:
        store.cache_revisions()
        names = store.names()
        groups = linking.groups(store, list(filter(store.has_scans, names)))
        return _Wanted(
            {group: source_of(store, group, self._settings) for group in groups},
            [Revision(name, store.revision(site), store.imported_revision(site)) for site, name in names.items()],
            store.is_unscrubbed(),
        )

    async def _synchronise(self) -> None:
        self.save_learned()  # training goes by it too
        sources, self._revisions, unscrubbed = await self.keeper.transact(self._wanted)
        self._read.set()
        sites = {site for group in sources for site in group}
        paths = {group: recovery.model_path(self.state_dir, group[0]) for group in sources}
        stranded = self._stranded_paths()
        # An outdated model serves until the next is ready, unless one of its sites is no more.
        self._use([each for each in self._loaded if sites >= set(each.group) or each.path in stranded])
        for path, group, file in [(each.path, each.group, each.file) for each in self._loaded if each.stored is None]:
            self._replace(await Loaded.restored(path, group, file, self.keeper))
        # Load all that is ready before training anything, so that those sites answer meanwhile.
        for group in (group for group in sources if not self._has(sources[group])):
            await self._load(paths[group], sites)
        for path in stranded - {each.path for each in self._loaded}:
            await self._load(path)
        outdated = [group for group in sources if not self._has(sources[group])]
        kept = [path for group, path in paths.items() if not (unscrubbed and group in outdated)]
        for path in {*self.state_dir.glob("site-*"), *self.state_dir.glob(".*.part*")} - {*kept, *stranded}:
            with self._carrying_on():
                path.unlink()
        with self._carrying_on():
            await self.keeper.tidy()
        await asyncio.gather(self._safeguard(), self._train(outdated, sites))

    async def _safeguard(self) -> None:
        with self._carrying_on():
            await self.keeper.safeguard()

    async def _train(self, groups: Iterable[Group], sites: set[int]) -> None:
        for group in groups:
            if failure := await train_in_child(self.state_dir, group, self._settings):
                log.error("training site %d failed; `kfdad doctor` says why", group[0])
                self.failures.update(dict.fromkeys(group, failure))
            await self._load(recovery.model_path(self.state_dir, group[0]), sites)

    def _has(self, source: str) -> bool:
        return any(each.file.source == source for each in self._loaded)

    async def _load(self, path: Path, sites: set[int] | None = None) -> None:
        """Unless it has a site that is not among `sites`."""
        try:
            file = await asyncio.to_thread(load_model, path)
            group = group_of(file.source)
        except (InputError, OSError, ValueError):
            return
        if (sites is None or sites >= set(group)) and not self._has(file.source):
            self.save_learned()
            self._replace(await Loaded.restored(path, group, file, self.keeper))

    def _replace(self, loaded: Loaded) -> None:
        self._use([*(each for each in self._loaded if not set(each.group) & set(loaded.group)), loaded])

    def _use(self, loaded: list[Loaded]) -> None:
        self._loaded = sorted(loaded, key=lambda each: each.group)
        if_none = Reason.UNTRAINED if self.failures or self.trouble else Reason.NO_SURVEY
        self.version += 1
        self._announced.set()
        self._announced = asyncio.Event()
        self._loop.send(SitesSet([each.site for each in self._loaded], if_none if self._settled.is_set() else None))

    # Models whose surveys were lost to damage serve until those are back

    def _stranded_paths(self) -> set[Path]:
        damage = recovery.read_damage(self.state_dir)
        return {self.state_dir / name for name in damage.stranded} if damage else set()

    def stranded(self) -> list[Loaded]:
        paths = self._stranded_paths()
        return [each for each in self._loaded if each.path in paths]

    def release(self, is_released: Callable[[Loaded], bool]) -> None:
        """Give up these stranded models. With none left, the damage is dealt with."""
        if damage := recovery.read_damage(self.state_dir):
            left = [each.path.name for each in self.stranded() if not is_released(each)]
            recovery.set_damage(self.state_dir, damage._replace(stranded=left) if left else None)
            self.changed()

    # What the sites learn by themselves

    def save_learned(self) -> None:
        """Up to the latest scan. It is written before any later work on the store, and before the daemon ends."""
        self._loop.send(LessonWanted())
        self.save()

    def save(self) -> None:
        for loaded in self._loaded:
            loaded.save(self.keeper)
