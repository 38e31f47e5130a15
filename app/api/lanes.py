"""A line for each tenant's requests, so that a flood waits on the event loop and leaves threads for the others."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from app.db.database import unavailable


class Lanes:
    """`width` requests of one tenant run at once. One that has waited `patience` seconds is refused."""

    def __init__(self, width: int, patience: float) -> None:
        self._width, self._patience = width, patience
        self._lanes: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def turn(self, slug: str) -> AsyncIterator[None]:
        lane = self._lanes.get(slug) or self._lanes.setdefault(slug, asyncio.Semaphore(self._width))
        try:
            async with asyncio.timeout(self._patience if lane.locked() else None):
                await lane.acquire()
        except TimeoutError:
            raise unavailable("TenantShareExhausted") from None
        try:
            yield
        finally:
            lane.release()
