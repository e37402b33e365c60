"""One listener's view of a stream of items."""

import asyncio
from collections import deque
from typing import Generic, TypeVar

T = TypeVar("T")
_BACKLOG = 256


class Feed(Generic[T]):
    """Putting never waits: a listener that falls far behind loses the oldest items."""

    def __init__(self) -> None:
        self._items: deque[T] = deque(maxlen=_BACKLOG)
        self._filled = asyncio.Event()

    def put(self, item: T) -> None:
        self._items.append(item)
        self._filled.set()

    async def get(self) -> T:
        while not self._items:
            self._filled.clear()
            await self._filled.wait()
        return self._items.popleft()
