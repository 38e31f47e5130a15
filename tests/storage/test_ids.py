"""Lists are in the order of ids, which every process makes by itself."""

import time

from app.kernel.ids import new_id


def test_a_burst_of_ids_rises_without_running_ahead_of_the_clock():
    ids = [new_id() for _ in range(50_000)]

    assert ids == sorted(set(ids))
    assert {each.version for each in ids} == {7}
    assert ids[-1].int >> 80 <= time.time_ns() // 1_000_000
