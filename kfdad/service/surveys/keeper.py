"""The daemon's hold on the store: one thread for its transactions, which carries on after damage."""

import asyncio
import logging
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from kfdad.errors import DamageError, KfdadError
from kfdad.storage import recovery
from kfdad.storage.store import Store

log = logging.getLogger(__name__)
T = TypeVar("T")


def explained(error: Exception) -> KfdadError:
    """A bug is logged by where it happened and not by its message, which may quote a survey."""
    if isinstance(error, KfdadError):
        return error
    if isinstance(error, OSError):
        return KfdadError(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    log.error("Traceback of a %s:\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return KfdadError(
        f"kfdad has a bug ({type(error).__name__}), and its journal shows where; the surveys are unharmed"
    )


class Keeper:
    def __init__(self, state_dir: Path, on_recovery: Callable[[], object]) -> None:
        """`on_recovery` is called in the store's thread."""
        self._state_dir, self._on_recovery = state_dir, on_recovery
        self._store: Store | None = None
        self._thread = ThreadPoolExecutor(1, "store")

    def submit(self, work: Callable[[Store], T]) -> Future[T]:
        """Work that makes its own transactions. It is done in order, and before the daemon ends."""
        return self._thread.submit(self._recovering, work)

    async def transact(self, work: Callable[[Store], T]) -> T:
        """One transaction, off the loop: a commit waits for the disk. After damage it is tried again."""

        def whole(store: Store) -> T:
            with store.transaction():
                return work(store)

        return await asyncio.wrap_future(self.submit(whole))

    def _recovering(self, work: Callable[[Store], T]) -> T:
        try:
            return self._attempt(work)
        except DamageError:
            self._recover()
        return self._attempt(work)

    def _attempt(self, work: Callable[[Store], T]) -> T:
        self._store = self._store or recovery.open_store(self._state_dir)
        try:
            return work(self._store)
        except (KfdadError, OSError):
            raise
        except Exception:
            self._store.check()  # only a sound store makes it a bug
            raise

    def _recover(self) -> None:
        if self._store:
            self._store.close()
        self._store = None
        self._store = recovery.recover(self._state_dir)
        log.error("the store was damaged, and has been set aside; `kfdad doctor` says what to do")
        self._on_recovery()

    async def tidy(self) -> None:
        """Erase the traces of forgotten sites, and history past its limits, and give the space back."""

        def tidy(store: Store) -> None:
            with store.transaction():
                store.prune()
                unscrubbed = store.is_unscrubbed()
            if unscrubbed:
                recovery.erase_copies(self._state_dir)
            if unscrubbed or store.is_wasteful():
                store.compact()
                with store.transaction():
                    store.scrubbed()

        await asyncio.wrap_future(self.submit(tidy))

    async def safeguard(self) -> None:
        """Check the whole store and copy it, in another thread, so that requests need not wait."""
        suspect = self._store

        def recover_once() -> None:
            if self._store is suspect:
                self._recover()

        try:
            await asyncio.to_thread(recovery.check_and_copy, self._state_dir)
        except DamageError:
            await asyncio.wrap_future(self._thread.submit(recover_once))
