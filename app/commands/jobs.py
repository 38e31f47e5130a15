"""The jobs that change documents. Each goes through the write path as a command by the product itself."""

from collections.abc import Mapping
from functools import partial

from app.commands.gateway import write_as_job
from app.db.jobs import Handler
from app.execution.service import runs, timers

DOCUMENT_JOBS: Mapping[str, Handler] = {runs.STEP_TIMER: partial(write_as_job, act=timers.fire)}
