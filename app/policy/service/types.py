"""Defining document types. Every member may read them, since whoever writes a document needs its schema."""

from app.audit import service as audit
from app.audit.model import Fact
from app.db.tx import Tx
from app.directory.service import current as directory
from app.kernel.actor import Actor, Role
from app.kernel.canonical import Json, canonical
from app.kernel.refusal import NotFound
from app.policy.model.document_type import BUILT_IN, DocumentType
from app.policy.rules.types import read_type
from app.policy.service import current
from app.policy.store import types


def newest(tx: Tx, key: str) -> DocumentType:
    if (kind := current.policy(tx).types.get(key)) is None:
        raise NotFound
    return kind


def newest_of_each(tx: Tx, after: str, limit: int) -> list[DocumentType]:
    known = current.policy(tx).types
    return [known[key] for key in sorted(known) if key > after][:limit]


def find(tx: Tx, key: str, version_no: int) -> DocumentType:
    if (kind := types.find(tx, key, version_no) if version_no else BUILT_IN.get(key)) is None:
        raise NotFound
    return kind


def versions_of(tx: Tx, key: str, after: int | None, limit: int) -> list[DocumentType]:
    newest(tx, key)
    built_in = [BUILT_IN[key]] if after is None and key in BUILT_IN else []
    return [*built_in, *types.page_of(tx, key, after or 0, limit)][:limit]


def define(tx: Tx, actor: Actor, key: str, raw: Json) -> DocumentType:
    actor.require(Role.TENANT_ADMIN, Role.POLICY_PUBLISHER)
    policy = current.policy(tx)
    before, definition = policy.types.get(key), read_type(raw, key, policy)
    if before and canonical(before.definition.to_json()) == canonical(definition.to_json()):
        return before
    kind = DocumentType(key, before.version_no + 1 if before else 1, definition)
    directory.change_configuration(tx)
    types.add(tx, kind, actor.membership_id)
    facts = {
        "documentType": key,
        "versionNo": kind.version_no,
        "before": before and before.definition.to_json(),
        "after": definition.to_json(),
    }
    audit.record(tx, audit.of_configuration(tx), actor, [Fact("DOCUMENT_TYPE_DEFINED", "DOCUMENT_TYPE", None, facts)])
    return kind
