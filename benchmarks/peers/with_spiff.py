"""SpiffWorkflow under FastAPI. The whole workflow is one row of JSON: locked, restored, advanced and written back.

It keeps the latest state, with who decided each step in the task's data. It leaves out all that the package's docstring
lists, and has no history, no table of tasks that an inbox could read, and no way to tell a retry from a new request.
"""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import psycopg
from fastapi import FastAPI, HTTPException
from psycopg_pool import AsyncConnectionPool
from SpiffWorkflow import TaskState
from SpiffWorkflow.bpmn import BpmnWorkflow
from SpiffWorkflow.bpmn.parser import BpmnParser
from SpiffWorkflow.bpmn.serializer import BpmnWorkflowSerializer

from benchmarks.peers.callers import Caller

_parser = BpmnParser()
_parser.add_bpmn_file(str(Path(__file__).with_name("invoice.bpmn")))
_spec = _parser.get_spec("invoice")
_serializer = BpmnWorkflowSerializer()
_pool = AsyncConnectionPool(os.environ["PEER_DATABASE"], max_size=10, open=False)


@asynccontextmanager
async def _lifespan(_: FastAPI) -> AsyncIterator[None]:
    async with _pool:
        yield


app = FastAPI(lifespan=_lifespan)


@app.post("/documents")
async def submit(invoice: dict[str, str], caller: Caller) -> dict[str, str]:
    workflow = BpmnWorkflow(_spec)
    workflow.set_data(invoice=invoice, submitter=caller)
    workflow.do_engine_steps()
    async with _pool.connection() as connection:
        state = _serializer.serialize_json(workflow)
        cursor = await connection.execute("insert into workflows (state) values (%s) returning id", [state])
        (document,) = await cursor.fetchone()
    return {"next": f"/documents/{document}/approve"}


@app.post("/documents/{document}/approve")
async def approve(document: int, caller: Caller) -> dict[str, str | None]:
    async with _pool.connection() as connection:
        cursor = await connection.execute("select state from workflows where id = %s for update", [document])
        if not (row := await cursor.fetchone()):
            raise HTTPException(404)
        workflow = _serializer.deserialize_json(row[0])
        if not (task := workflow.get_next_task(state=TaskState.READY, manual=True, lane=caller)):
            raise HTTPException(403)
        task.set_data(**{task.task_spec.name: caller})
        task.run()
        workflow.do_engine_steps()
        state, approved = _serializer.serialize_json(workflow), workflow.is_completed()
        await connection.execute(
            "update workflows set state = %s, approved = %s where id = %s", [state, approved, document]
        )
    return {"next": None if approved else f"/documents/{document}/approve"}


if __name__ == "__main__":
    with psycopg.connect(os.environ["PEER_DATABASE"]) as setup:
        setup.execute("create table workflows (id bigserial primary key, state text not null, approved boolean)")
