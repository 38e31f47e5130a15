"""What is live: windows of versions, and selection policies."""

from collections import defaultdict
from collections.abc import Iterable
from uuid import UUID

from sqlalchemy import select, update

from app.db.sql import Sql, mine, param
from app.db.tx import Tx
from app.kernel.ids import new_id
from app.policy.model.document_type import BUILT_IN
from app.policy.model.policy import Policy, TemplateVersion
from app.policy.store import types, versions
from app.policy.tables import tenant_document_selection_policies as selection
from app.policy.tables import workflow_template_windows as windows
from app.policy.tables import workflow_templates as templates

_OPEN = windows.c.effective_until.is_(None)
_WINDOWS = Sql(select(windows).where(mine(windows), _OPEN).order_by(windows.c.legal_entity_ref))
_CLOSE = Sql(
    update(windows)
    .where(mine(windows, "template_id"), _OPEN, windows.c.legal_entity_ref.is_not_distinct_from(param("entity")))
    .values(effective_until=param("now"))
)
_FALLBACKS = Sql(
    select(selection.c.document_type, templates.c.template_key).join_from(selection, templates).where(mine(selection))
)


def load(tx: Tx) -> Policy:
    open_windows, fallbacks, own_types = tx.ask(_WINDOWS), tx.ask(_FALLBACKS), types.ask_newest(tx)
    by_id = versions.by_ids(tx, [row.template_version_id for row in open_windows.get()])
    live: dict[str, dict[str | None, TemplateVersion]] = defaultdict(dict)
    for row in open_windows.get():
        version = by_id[row.template_version_id]
        live[version.template_key][row.legal_entity_ref] = version
    return Policy(
        BUILT_IN | own_types.get(),
        dict(live),
        {row.document_type: row.template_key for row in fallbacks.get()},
    )


def close_windows(tx: Tx, template_id: UUID, entities: Iterable[str | None]) -> None:
    for entity in entities:
        tx.stage(_CLOSE, template_id=template_id, entity=entity, now=tx.now)


def open_windows(tx: Tx, version: TemplateVersion, entities: Iterable[str | None]) -> None:
    window = {"template_id": version.template_id, "template_version_id": version.id, "effective_from": tx.now}
    tx.insert(windows, *({"id": new_id(), "legal_entity_ref": entity, **window} for entity in entities))


def save_selection(tx: Tx, document_type: str, fallback_template_id: UUID | None) -> None:
    action = "USE_FALLBACK_TEMPLATE" if fallback_template_id else "BLOCK_SUBMISSION"
    tx.upsert(
        selection,
        {"document_type": document_type, "no_match_action": action, "fallback_template_id": fallback_template_id},
    )
