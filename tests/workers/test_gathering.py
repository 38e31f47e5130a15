"""Under load the loops wait for a batch, and with a backlog they never wait."""

from threading import Event

import pytest

from app.db.backlog import BATCH
from app.workers.loop import Loop
from app.workers.sequencer import Gathering
from tests.workers.running import PATIENCE

HOUR = 3600


class Pauses(Event):
    """Notes each wait, in hours, and skips it."""

    def __init__(self):
        super().__init__()
        self.hours = []

    def wait(self, timeout=None):
        self.hours.append(round(timeout / HOUR))
        return self.is_set()


@pytest.mark.parametrize(("placed", "hours"), [(0, 0), (1, 1), (BATCH - 1, 1), (BATCH, 0)])
def test_a_sequencer_waits_only_after_a_batch_that_was_not_full(placed, hours):
    stopping = Pauses()
    gathering = Gathering(lambda: placed, HOUR, stopping)

    assert [gathering.step(), gathering.step()] == [placed > 0] * 2
    assert stopping.hours == [0, hours]


def test_stopping_ends_a_sequencers_wait_without_another_batch():
    stopping, batches = Event(), [1, 1]
    gathering = Gathering(batches.pop, HOUR, stopping)
    gathering.step()
    stopping.set()

    assert (gathering.step(), batches) == (False, [1])


def test_a_loop_gathers_once_its_work_is_done_and_not_while_idle():
    stopping, done, finds, pauses_before = Pauses(), Event(), [False, True, True, False, False, False], []

    def step():
        pauses_before.append(len(stopping.hours))
        if len(finds) == 1:
            stopping.set()
        return finds.pop(0)

    Loop("test", step, stopping, wake=Pauses(), gather=HOUR, finish=done.set).start()

    assert done.wait(PATIENCE)
    assert (pauses_before, stopping.hours) == ([0, 0, 0, 0, 1, 1], [1])
