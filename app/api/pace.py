"""A body that trickles in would hold its connection, and its place among the uploads, for as long as it liked."""

import asyncio
import time

from starlette.types import Message, Receive

from app.api.errors import BodyTooSlow

PATIENCE_SECONDS = 10.0
# Below a poor mobile connection.
SLOWEST_BYTES_PER_SECOND = 4096


def paced(receive: Receive, patience: float) -> Receive:
    """Only time spent waiting for the sender counts. What arrives earns more, up to three times the patience."""
    credit, complete = patience, False

    async def next_message() -> Message:
        nonlocal credit, complete
        # From here on the application only listens for a disconnect.
        if complete:
            return await receive()
        started = time.monotonic()
        try:
            async with asyncio.timeout(credit):
                message = await receive()
        except TimeoutError:
            raise BodyTooSlow(headers={"Connection": "close"}) from None
        earned = len(message.get("body", b"")) / SLOWEST_BYTES_PER_SECOND
        credit = min(credit - (time.monotonic() - started) + earned, 3 * patience)
        complete = not message.get("more_body")
        return message

    return next_message
