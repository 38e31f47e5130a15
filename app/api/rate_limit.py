"""Each principal's requests, in this process."""

from app.kernel.actor import Identity
from app.kernel.buckets import Buckets
from app.kernel.clock import Clock
from app.kernel.refusal import RateLimited


class RateLimit:
    def __init__(self, per_second: int, clock: Clock) -> None:
        self._rate = per_second
        self._clock = clock
        self._buckets = Buckets()

    def admit(self, identity: Identity) -> None:
        if self._rate and not self._buckets.take((identity.issuer, identity.subject), self._rate, self._clock()):
            raise RateLimited(headers={"Retry-After": "1"})
