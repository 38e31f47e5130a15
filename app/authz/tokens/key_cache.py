"""Which of an issuer's keys count right now, and when to ask the issuer again.

All of it runs on one event loop, so nothing changes between two awaits and there are no locks.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

import structlog

from app.authz.tokens.errors import InvalidToken, KeysUnavailable
from app.authz.tokens.fetch import FetchFailed
from app.authz.tokens.keys import SigningKey
from app.authz.tokens.signed import SignedToken
from app.kernel.clock import Clock, rfc3339

REFRESH_AFTER = timedelta(minutes=5)
GRACE = timedelta(hours=1)
REFETCH_INTERVAL = timedelta(seconds=5)
REFETCH_BURST = 3
FETCH_TASK = "fetch-issuer-keys"

Keys = tuple[SigningKey, ...]

log = structlog.get_logger(__name__)


@dataclass(frozen=True, slots=True)
class StaticKeys:
    keys: Keys

    def current(self) -> Keys:
        return self.keys

    async def signer_of(self, token: SignedToken) -> SigningKey:
        if key := _signer(self.keys, token):
            return key
        raise _not_signed(self.keys, token)

    async def aclose(self) -> None:
        """There is nothing to stop."""


class KeyCache:
    def __init__(
        self, issuer: str, fetch: Callable[[], Awaitable[Keys]], clock: Clock, tick_seconds: float = 15.0
    ) -> None:
        self._issuer = issuer
        self._fetch = fetch
        self._clock = clock
        self._tick_seconds = tick_seconds
        self._keys: Keys = ()
        self._fetched_at: datetime | None = None
        self._failed_at: datetime | None = None
        self._fetching: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._refetches = _Allowance()
        self._closed = False

    def current(self) -> Keys:
        """The keys that count now. Starts a refresh that is due, and does not wait for it."""
        now = self._clock()
        if not _is_recent(self._fetched_at, REFRESH_AFTER, now) and self._may_fetch(now):
            self._start_fetch()
        if self._fetched_at is None or now >= self._fetched_at + REFRESH_AFTER + GRACE:
            return ()
        return self._keys

    async def signer_of(self, token: SignedToken) -> SigningKey:
        earlier_fetch = self._fetching
        if key := _signer(self.current(), token):
            return key
        if earlier_fetch is not None:
            # It may have been answered just before the issuer added this key, so it does not settle a miss.
            await _finished(earlier_fetch)
            if key := _signer(self.current(), token):
                return key

        now = self._clock()
        if self._may_fetch(now) and self._refetches.take(now):
            self._start_fetch()
        if self._fetching is not None:
            await _finished(self._fetching)

        keys = self.current()
        if key := _signer(keys, token):
            return key
        if not keys or (self._failed_at is not None and not any(key.is_named_by(token) for key in keys)):
            raise KeysUnavailable(retry_after_seconds=REFETCH_INTERVAL.seconds)
        raise _not_signed(keys, token)

    async def aclose(self) -> None:
        self._closed = True
        if self._timer is not None:
            self._timer.cancel()
        if self._fetching is not None:
            self._fetching.cancel()
            await _finished(self._fetching)

    def _may_fetch(self, now: datetime) -> bool:
        return not self._closed and self._fetching is None and not _is_recent(self._failed_at, REFETCH_INTERVAL, now)

    def _start_fetch(self) -> None:
        self._fetching = asyncio.create_task(self._refresh(), name=FETCH_TASK)
        if self._timer is None:
            self._tick()

    def _tick(self) -> None:
        # Without the timer, the first request after a quiet spell would be judged by old keys, or find none.
        self._timer = asyncio.get_running_loop().call_later(self._tick_seconds, self._tick)
        self.current()

    async def _refresh(self) -> None:
        try:
            self._replace(await self._fetch())
        except Exception as error:
            # Whatever went wrong counts as a failure, or every request would start a fetch of its own.
            self._note_failure(str(error) if isinstance(error, FetchFailed) else repr(error))
        finally:
            self._fetching = None

    def _replace(self, keys: Keys) -> None:
        if self._failed_at is not None:
            log.info("issuer_keys_recovered", issuer=self._issuer)
        if not keys:
            log.error("issuer_has_no_usable_keys", issuer=self._issuer)
        self._keys, self._fetched_at, self._failed_at = keys, self._clock(), None

    def _note_failure(self, cause: str) -> None:
        self._failed_at = now = self._clock()
        usable_until = self._fetched_at + REFRESH_AFTER + GRACE if self._fetched_at else now
        if self._keys and now < usable_until:
            log.warning("issuer_keys_stale", issuer=self._issuer, cause=cause, usable_until=rfc3339(usable_until))
        else:
            log.error("issuer_keys_unavailable", issuer=self._issuer, cause=cause)


class _Allowance:
    """A token bucket. A plain cooldown would turn away a key that was rotated just after a fetch."""

    def __init__(self) -> None:
        self._left = float(REFETCH_BURST)
        self._counted_at: datetime | None = None

    def take(self, now: datetime) -> bool:
        earned = max(0.0, (now - (self._counted_at or now)) / REFETCH_INTERVAL)
        self._left, self._counted_at = min(REFETCH_BURST, self._left + earned), now
        if self._left < 1:
            return False
        self._left -= 1
        return True


def _is_recent(moment: datetime | None, period: timedelta, now: datetime) -> bool:
    """A moment in the future is not recent, or a clock that was set back would stop all fetches."""
    return moment is not None and moment <= now < moment + period


async def _finished(fetch: asyncio.Task[None]) -> None:
    # Awaited directly, the fetch would be cancelled for everyone when one caller hangs up.
    await asyncio.wait([fetch])


def _signer(keys: Keys, token: SignedToken) -> SigningKey | None:
    return next((key for key in keys if key.signed(token)), None)


def _not_signed(keys: Keys, token: SignedToken) -> InvalidToken:
    named = [key for key in keys if key.is_named_by(token)]
    if not named:
        return InvalidToken("The token is signed with a key that the issuer does not publish. Get a new token.")
    if not any(token.algorithm in key.algorithms for key in named):
        return InvalidToken("The token's algorithm does not fit the issuer's key. Get a new token.")
    return InvalidToken("The token's signature is wrong. Send the access token exactly as it was issued.")
