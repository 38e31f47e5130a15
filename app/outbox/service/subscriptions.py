"""Destinations that a tenant adds for itself."""

from datetime import timedelta
from uuid import UUID

from app.db.tx import Tx
from app.kernel.refusal import FieldError, Invalid
from app.outbox.model import Backlog, Demand, Subscription
from app.outbox.store import feeds, repairs
from app.outbox.store import subscriptions as store

# One event that always hangs must not slow the other documents, so the first outages in a row cost no rest.
OUTAGES_BEFORE_REST = 3
LONGEST_REST = timedelta(minutes=1)
# The tenant's sequencer waits while streams are rewound.
MOST_REWOUND = 100_000


def subscribe(tx: Tx, destination: str, *, paused: bool) -> None:
    """It gets every event that is given a position from now on."""
    store.add(tx, destination, paused=paused)


def unsubscribe(tx: Tx, destination: str) -> None:
    # Or a sequencer that is at work would leave streams behind that nobody serves.
    feeds.lock(tx)
    store.remove(tx, destination)


def set_paused(tx: Tx, destination: str, *, paused: bool) -> None:
    """A paused destination's streams go on growing, so it misses nothing."""
    store.set_paused(tx, destination, paused=paused)


def of_tenant(tx: Tx) -> dict[str, Subscription]:
    return store.of_tenant(tx)


def backlog(tx: Tx, destination: str) -> Backlog:
    return store.backlog(tx, destination)


def demand(tx: Tx, most: int) -> list[Demand]:
    """Across tenants, with up to `most` streams counted for each. The transaction is a worker's, under PLATFORM."""
    return store.demand(tx, most)


def ready(tx: Tx, destination: str) -> Subscription | None:
    """The subscription, if anything may be sent to it now."""
    found = store.unless_held(tx, destination)
    waits = found is None or found.paused or (found.resting_until is not None and found.resting_until > tx.now)
    return None if waits else found


def note_outage(tx: Tx, before: Subscription, asked_to_wait: timedelta | None) -> None:
    """Rest the whole destination, or a backlog of thousands of streams would be failed through at full speed."""
    beyond = before.outage_count - OUTAGES_BEFORE_REST
    rest = min(timedelta(seconds=2 ** min(beyond, 16)), LONGEST_REST) if beyond >= 0 else timedelta()
    store.note_outage(tx, before.destination, tx.now + max(rest, asked_to_wait or rest))


def note_service(tx: Tx, destination: str) -> None:
    store.note_service(tx, destination)


def rewind(tx: Tx, destination: str, after: int, document_id: UUID | None) -> int:
    """Send the events behind a feed position again, or for the first time. Gives the number of their documents."""
    earliest = feeds.lock(tx) - MOST_REWOUND
    if document_id is None and after < earliest:
        advice = (
            f"At most {MOST_REWOUND:,} events are sent again. Give {earliest} or more, and read the rest from the feed."
        )
        raise Invalid(errors=[FieldError("/after", "too-far-back", advice)])
    return repairs.rewind(tx, destination, after, document_id)
