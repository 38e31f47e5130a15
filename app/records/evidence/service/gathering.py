"""Gathering dossiers from the database. It takes what is stored as it is: judging it is the examination's job."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from uuid import UUID

from pydantic_core import from_json

from app.attachments.model import Attachment
from app.attachments.service import records
from app.audit import ledger
from app.audit.model import Recorded
from app.db import contents, secrets
from app.db.keyring import Altered, DataKeyMissing
from app.db.tx import Row, Tx
from app.kernel.canonical import canonical, labelled
from app.policy.service import drafts as templates
from app.queries import evidence as stored
from app.records.evidence.model import MALFORMED, UNREADABLE, Dossier, Fault, FileClaim, Told
from app.records.evidence.rules.configuration import DELEGATED, PUBLISHED, REVOKED, TYPE_DEFINED, type_defined_by
from app.records.evidence.rules.parts import named_by
from app.records.evidence.service import clear

_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")

# An action of the configuration's chain, and what the entry is about.
Need = tuple[str, str]


def dossiers(tx: Tx, document_ids: list[UUID]) -> list[Dossier]:
    """`tx` must see one moment of the database. A document without entries is left out."""
    chains: dict[str, list[Told]] = defaultdict(list)
    for entry in told(tx, ledger.ask_of_documents(tx, document_ids).get()):
        chains[entry.covered["subjectId"]].append(entry)
    named = (owner_id for chain in chains.values() for entry in chain for _, owner_id, _ in named_by(entry))
    bodies = _bodies(tx, list(filter(_ID.fullmatch, named)))
    needs = {document_id: dict.fromkeys(_needs(chain, bodies)) for document_id, chain in chains.items()}
    wanted = {need for each in needs.values() for need in each}
    supporting = _supporting(tx, wanted)
    published = templates.by_ids(tx, _ids(key for action, key in wanted if action == PUBLISHED))
    bodies |= {str(version.id): _as_published(version.source_json) for version in published.values()}
    return [
        Dossier(
            str(tx.tenant_id),
            document_id,
            chain,
            [supporting[need] for need in needs[document_id] if need in supporting],
            bodies,
        )
        for document_id, chain in chains.items()
    ]


def told(tx: Tx, entries: list[Recorded]) -> list[Told]:
    rows = {row.id: row for row in stored.bodies(tx, [entry.covered["id"] for entry in entries])}

    def facts(entry: Recorded) -> bytes | None:
        if (row := rows.get(entry.covered["id"])) is None or row.body is None:
            return None
        return _opened(tx, row) if row.sealed or clear.era(tx).holds(entry) else UNREADABLE

    return [Told(entry, facts(entry)) for entry in entries]


def attachment(tx: Tx, document_id: str, claim: FileClaim) -> Attachment | None:
    """The file's row, if it can be read and has the digest that the ledger has."""
    with suppress(ValueError, Altered, DataKeyMissing):
        file = records.find(tx, UUID(document_id), UUID(claim.id))
        return file if file and labelled(file.sha256) == claim.sha256 else None
    return None


def faults_of_other_bodies(tx: Tx, document_ids: list[UUID]) -> dict[str, list[Fault]]:
    """By document. An erasure explains the missing ones, so the caller leaves out a document that has one."""
    found = defaultdict(list)
    for row in stored.other_bodies(tx, document_ids):
        what = f"The stored {row.kind.lower().replace('_', ' ')} {row.id}"
        if row.body is None:
            found[row.document_id].append(Fault("content-missing", f"{what} is gone, with no erasure on record."))
        elif _opened(tx, row) == UNREADABLE:
            found[row.document_id].append(Fault("content-altered", f"{what} was not written by the product."))
    return found


def _bodies(tx: Tx, ids: list[str]) -> dict[str, bytes]:
    return {row.id: _opened(tx, row) for row in stored.bodies(tx, ids) if row.body is not None}


def _opened(tx: Tx, row: Row) -> bytes:
    """The database's owner can append an entry and have it signed, but cannot seal its facts. That gives it away."""
    if not row.sealed:
        return bytes(row.body) if clear.era(tx).exists else UNREADABLE
    try:
        return secrets.unseal(tx, f"{contents.PURPOSE}:{row.id}", row.body)
    except (Altered, DataKeyMissing):
        return UNREADABLE


def _as_published(definition: object) -> bytes:
    try:
        return canonical(definition)
    except ValueError:
        return UNREADABLE


def _ids(texts: Iterable[str]) -> list[UUID]:
    return [UUID(text) for text in texts if _ID.fullmatch(text)]


def _needs(chain: list[Told], bodies: dict[str, bytes]) -> Iterator[Need]:
    for entry in chain:
        if delegation_id := entry.facts.get("delegationId"):
            yield from ((DELEGATED, str(delegation_id)), (REVOKED, str(delegation_id)))
        if entry.action == "WORKFLOW_SUBMITTED" and entry.workflow_id in bodies:
            with suppress(*MALFORMED):
                snapshot = from_json(bodies[entry.workflow_id])
                yield from ((PUBLISHED, str(each)) for each in snapshot["selection"]["consideredVersionIds"])
                if not (schema_version := snapshot["document"]["schemaVersion"]).endswith("/0"):
                    yield TYPE_DEFINED, schema_version


def _supporting(tx: Tx, wanted: set[Need]) -> dict[Need, Told]:
    """The first entry for each need."""
    asked = [
        ledger.ask_of_configuration(
            tx, action, None if action == TYPE_DEFINED else _ids(key for each, key in wanted if each == action)
        )
        for action in {action for action, _ in wanted}
    ]
    found = told(tx, [entry for entries in asked for entry in entries.get()])
    return {
        (entry.action, type_defined_by(entry) if entry.action == TYPE_DEFINED else entry.target_id): entry
        for entry in sorted(found, key=lambda each: -each.chain_no)
    }
