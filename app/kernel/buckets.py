"""Token buckets that hold one second's worth."""

from collections import OrderedDict
from collections.abc import Hashable
from datetime import datetime
from threading import Lock

_KEYS = 50_000


class Buckets:
    def __init__(self) -> None:
        self._levels: OrderedDict[Hashable, tuple[float, float]] = OrderedDict()
        self._lock = Lock()

    def take(self, key: Hashable, per_second: int, at: datetime) -> bool:
        now = at.timestamp()
        with self._lock:
            left, then = self._levels.pop(key, (per_second, now))
            left = min(per_second, left + max(now - then, 0) * per_second)
            self._levels[key] = (left - 1 if left >= 1 else left, now)
            if len(self._levels) > _KEYS:
                self._levels.popitem(last=False)
        return left >= 1
