import asyncio
import ssl
from functools import partial

import pytest
from structlog.testing import capture_logs

from app.authz.tokens import InvalidToken, KeysUnavailable
from app.authz.tokens.fetch import fetch_keys
from app.authz.tokens.key_cache import KeyCache
from tests.support.key_server import ABSENT, KeyServer, new_key

pytestmark = pytest.mark.anyio


async def outcomes(verifier, tokens):
    """Sends all at once, and gives the set of subjects and refusal codes."""
    results = await asyncio.gather(*map(verifier.verify, tokens), return_exceptions=True)
    return {result.code if isinstance(result, Exception) else result.subject for result in results}


def with_unknown_keys(server, count):
    return [server.mint(key=new_key()) for _ in range(count)]


async def test_scenario_23_known_keys_outlast_an_outage_for_the_grace_period_and_recover(
    verifier, server, clock, refreshed
):
    in_use = server.mint()
    await verifier.verify(in_use)
    server.fail()

    with capture_logs() as logs:
        for seconds in (300, 3599):
            clock.advance(seconds=seconds)
            assert await outcomes(verifier, [in_use, server.mint()]) == {"anna"}
            await refreshed()
            assert await outcomes(verifier, [in_use, server.mint()]) == {"anna"}

        clock.advance(seconds=1)
        assert await outcomes(verifier, [in_use, server.mint()]) == {"issuer-keys-unavailable"}
        clock.advance(seconds=5)
        with pytest.raises(KeysUnavailable) as refused:
            await verifier.verify(in_use)

        server.recover()
        clock.advance(seconds=int(refused.value.headers["Retry-After"]))
        assert await outcomes(verifier, [in_use, server.mint()]) == {"anna"}

    stale = {"event": "issuer_keys_stale", "log_level": "warning", "usable_until": "2027-01-04T10:05:00.000Z"}
    failure = {"issuer": server.url, "cause": f"{server.jwks_uri}: answered 503"}
    assert refused.value.status == 503
    assert logs == [
        stale | failure,
        stale | failure,
        {"event": "issuer_keys_unavailable", "log_level": "error"} | failure,
        {"event": "issuer_keys_recovered", "log_level": "info", "issuer": server.url},
    ]


async def test_scenario_23_an_issuer_that_is_down_at_the_start_is_asked_once_in_five_seconds(verifier, server, clock):
    server.fail()
    for _ in range(10):
        assert await outcomes(verifier, [server.mint()] * 10) == {"issuer-keys-unavailable"}
        clock.advance(seconds=1)
    assert server.fetches == 2

    server.recover()

    assert await outcomes(verifier, [server.mint()]) == {"anna"}


async def test_scenario_23_in_an_outage_a_new_key_is_undecided_and_a_bad_signature_is_bad(verifier, server):
    await verifier.verify(server.mint())
    server.stop()

    assert await outcomes(verifier, with_unknown_keys(server, 1)) == {"issuer-keys-unavailable"}
    assert await outcomes(verifier, [server.mint(key=new_key(kid=server.keys[0].kid))]) == {"invalid-token"}
    assert await outcomes(verifier, [server.mint()]) == {"anna"}


async def test_scenario_24_a_new_key_works_at_once_and_the_old_one_stops(verifier, server):
    old = server.mint()
    await verifier.verify(old)

    server.rotate("RS256")

    assert await outcomes(verifier, [server.mint() for _ in range(20)]) == {"anna"}
    assert server.fetches == 2
    with pytest.raises(InvalidToken, match="does not publish"):
        await verifier.verify(old)


async def test_scenario_24_unknown_key_ids_cause_few_fetches_and_delay_a_rotation_by_five_seconds(
    verifier, server, clock
):
    await verifier.verify(server.mint())

    for _ in range(20):
        assert await outcomes(verifier, with_unknown_keys(server, 10)) == {"invalid-token"}
    assert server.fetches == 1 + 3

    server.rotate()
    clock.advance(seconds=5)
    assert await outcomes(verifier, [*with_unknown_keys(server, 10), server.mint()]) == {"invalid-token", "anna"}
    assert server.fetches == 1 + 3 + 1


async def test_scenario_24_a_withdrawn_key_stops_at_the_next_refresh(verifier, server, clock, refreshed):
    old = server.mint()
    kept = server.rotate(keep_old=True)
    assert await outcomes(verifier, [old, server.mint()]) == {"anna"}
    server.keys = [kept]

    clock.advance(seconds=299)
    await verifier.verify(old)
    await refreshed()
    assert server.fetches == 1
    clock.advance(seconds=1)
    await verifier.verify(old)
    await refreshed()

    assert await outcomes(verifier, [old]) == {"invalid-token"}
    assert await outcomes(verifier, [server.mint()]) == {"anna"}


@pytest.mark.parametrize("header", [{}, {"kid": ABSENT}])
async def test_scenario_24_a_key_replaced_without_a_new_id_is_picked_up(verifier, server, header):
    old = server.mint(header=header)
    await verifier.verify(old)

    server.rotate(kid=server.keys[0].kid)

    assert await outcomes(verifier, [server.mint(header=header)]) == {"anna"}
    assert await outcomes(verifier, [old]) == {"invalid-token"}


async def test_scenario_24_a_rotation_during_a_fetch_is_not_missed(verifier, server):
    server.hold()
    first = asyncio.create_task(verifier.verify(server.mint()))
    await asyncio.to_thread(server.wait_for_fetches, 1)
    server.rotate(keep_old=True)
    second = asyncio.create_task(verifier.verify(server.mint("bo")))
    await asyncio.sleep(0)

    server.release()

    assert [(await first).subject, (await second).subject] == ["anna", "bo"]


async def test_an_emptied_key_set_withdraws_every_key(verifier, server, clock, refreshed):
    token = server.mint()
    await verifier.verify(token)
    server.keys = []
    clock.advance(minutes=5)
    await verifier.verify(token)
    await refreshed()

    assert await outcomes(verifier, [token]) == {"issuer-keys-unavailable"}


async def test_a_slow_refresh_holds_up_no_request_and_no_shutdown(verifier, server, clock):
    await verifier.verify(server.mint())
    server.hold()
    clock.advance(minutes=5)

    with capture_logs() as logs:
        await verifier.verify(server.mint())
        await asyncio.to_thread(server.wait_for_fetches, 2)
        assert await outcomes(verifier, [server.mint() for _ in range(10)]) == {"anna"}
        await verifier.aclose()

    # Anything that had waited for the held fetch would have seen it time out.
    assert (server.fetches, logs) == (2, [])


async def test_first_requests_share_one_fetch_even_if_its_starter_hangs_up(verifier, server):
    server.hold()
    callers = [asyncio.create_task(verifier.verify(server.mint())) for _ in range(20)]
    await asyncio.to_thread(server.wait_for_fetches, 1)

    callers[0].cancel()
    server.release()

    assert {identity.subject for identity in await asyncio.gather(*callers[1:])} == {"anna"}
    assert server.fetches == 1


async def test_one_issuers_outage_leaves_the_others_alone(trusting, server, clock):
    with KeyServer(clock) as other:
        verifier = trusting(server.issuer(), other.issuer())
        server.fail()

        assert await outcomes(verifier, [server.mint(), other.mint("bo")]) == {"issuer-keys-unavailable", "bo"}


async def test_keys_are_refreshed_without_any_request(server, clock, refreshed):
    fetch = partial(fetch_keys, server.issuer(), ssl.create_default_context())
    cache = KeyCache(server.url, fetch, clock, tick_seconds=0.001)
    cache.current()
    await refreshed()
    key = server.rotate()

    clock.advance(minutes=5)
    await asyncio.to_thread(server.wait_for_fetches, 2)
    await refreshed()

    assert [known.key_id for known in cache.current()] == [key.kid]
    await cache.aclose()


async def test_a_clock_that_is_set_back_does_not_stop_refreshes(verifier, server, clock, refreshed):
    await verifier.verify(server.mint())
    clock.advance(days=-1)

    await verifier.verify(server.mint())
    await refreshed()

    assert server.fetches == 2
