"""Keeping a tenant within its quotas. Requests that run at the same moment can together pass one slightly."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Literal
from uuid import UUID

from pydantic.alias_generators import to_camel

from app.db.tx import Tx
from app.directory.errors import QuotaExceeded
from app.directory.service import current

# Measuring reads every row that counts, so far below a quota the last figure is trusted for a while.
_TRUSTED_FOR = timedelta(seconds=10)
_TRUSTED_BELOW = 0.9
_measured: dict[tuple[UUID, str], tuple[datetime, int]] = {}


def require_room(
    tx: Tx, name: Literal["documents_per_month", "storage_bytes"], adding: int, measure: Callable[[Tx], int]
) -> None:
    quota: int | None = getattr(current.roster(tx).tenant.quotas, name)
    if quota is None:
        return
    then, used = _measured.get((tx.tenant_id, name), (tx.now, quota))
    if used + adding >= quota * _TRUSTED_BELOW or not then <= tx.now < then + _TRUSTED_FOR:
        then, used = tx.now, measure(tx)
    if used + adding > quota:
        detail = f"This would pass the tenant's quota {to_camel(name)} of {quota}. Ask the operator to raise it."
        raise QuotaExceeded(detail, quota=to_camel(name))
    _measured[tx.tenant_id, name] = then, used + adding
