"""How much a tenant uses, for the platform. It tells nothing of any one document."""

from sqlalchemy import func, select

from app.attachments.service import records
from app.db.sql import Sql, mine
from app.db.tx import Tx
from app.execution.tables import workflow_instances as workflows
from app.intake.service import drafts
from app.kernel.model import Model

_LIVE = Sql(select(func.count().label("live")).where(mine(workflows), workflows.c.completed_at.is_(None)))


class Usage(Model):
    documents_this_month: int
    storage_bytes: int
    live_workflows: int


def usage(tx: Tx) -> Usage:
    live = tx.ask(_LIVE)
    return Usage(
        documents_this_month=drafts.created_this_month(tx),
        storage_bytes=records.stored_bytes(tx),
        live_workflows=live.get()[0].live,
    )
