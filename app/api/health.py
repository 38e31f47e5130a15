"""Probes. They need no token and reveal nothing."""

from typing import Literal

from fastapi import FastAPI, Request

from app.api.call import Services
from app.db.sql import Sql
from app.db.tx import PLATFORM
from app.kernel.model import Model

_PING = Sql("select version_num from alembic_version")


class Health(Model):
    status: Literal["ok"] = "ok"


async def live() -> Health:
    """The process answers."""
    return Health()


def ready(request: Request) -> Health:
    """The database answers. Kafka is left out on purpose: approvals work without it, and their events wait."""
    services: Services = request.app.state.services
    services.gateway.db.run(PLATFORM, lambda tx: tx.rows(_PING), wait=2)
    return Health()


def add_to(app: FastAPI) -> None:
    app.get("/health/live", tags=["Health"], operation_id="live")(live)
    app.get("/health/ready", tags=["Health"], operation_id="ready", responses={503: {"description": "Not ready"}})(
        ready
    )
