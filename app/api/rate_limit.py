"""A token bucket for each principal, in this process. It is used on the event loop alone, so it needs no lock."""

from collections import OrderedDict

from app.api.errors import RateLimited
from app.kernel.actor import Identity
from app.kernel.clock import Clock

_PRINCIPALS = 50_000


class RateLimit:
    def __init__(self, per_second: int, clock: Clock) -> None:
        self._rate = per_second
        self._clock = clock
        self._buckets: OrderedDict[tuple[str, str], tuple[float, float]] = OrderedDict()

    def admit(self, identity: Identity) -> None:
        if not self._rate:
            return
        key, now = (identity.issuer, identity.subject), self._clock().timestamp()
        left, then = self._buckets.pop(key, (self._rate, now))
        left = min(self._rate, left + max(now - then, 0) * self._rate)
        self._buckets[key] = (left - 1 if left >= 1 else left, now)
        if len(self._buckets) > _PRINCIPALS:
            self._buckets.popitem(last=False)
        if left < 1:
            raise RateLimited(headers={"Retry-After": "1"})
