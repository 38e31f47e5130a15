"""DBOS under FastAPI. A durable workflow publishes each step's approver as an event, and waits for a message.

An approve answers once its message is committed, and the workflow takes it from there. DBOS keeps a checkpoint of every
operation, and drops a second message for a step. It leaves out all that the package's docstring lists, and has no table
of tasks that an inbox could read.
"""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from dbos import DBOS
from fastapi import FastAPI, HTTPException

from benchmarks.peers.callers import Caller
from benchmarks.peers.tokens import APPROVERS

_A_WEEK = 7 * 86400

DBOS(config={"name": "invoices", "system_database_url": os.environ["PEER_DATABASE"], "executor_id": str(os.getpid())})


@DBOS.workflow()
async def approval(invoice: dict[str, str], submitter: str) -> list[str]:
    decided = []
    for step, approver in enumerate(APPROVERS):
        await DBOS.set_event_async(f"step{step}", approver)
        if not (decider := await DBOS.recv_async(f"step{step}", _A_WEEK)):
            raise TimeoutError(f"{approver} did not decide.")
        decided.append(decider)
    return decided


@asynccontextmanager
async def _lifespan(_: FastAPI) -> AsyncIterator[None]:
    DBOS.launch()
    yield
    await asyncio.to_thread(DBOS.destroy)


app = FastAPI(lifespan=_lifespan)


@app.post("/documents")
async def submit(invoice: dict[str, str], caller: Caller) -> dict[str, str]:
    handle = await DBOS.start_workflow_async(approval, invoice, caller)
    return {"next": f"/documents/{handle.workflow_id}/steps/0/approve"}


@app.post("/documents/{document}/steps/{step}/approve")
async def approve(document: str, step: int, caller: Caller) -> dict[str, str | None]:
    if caller != await DBOS.get_event_async(document, f"step{step}"):
        raise HTTPException(403)
    await DBOS.send_async(document, caller, f"step{step}", idempotency_key=f"{document}-{step}")
    return {"next": f"/documents/{document}/steps/{step + 1}/approve" if step + 1 < len(APPROVERS) else None}


if __name__ == "__main__":
    DBOS.launch()
    DBOS.destroy()
