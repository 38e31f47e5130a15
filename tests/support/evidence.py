"""Getting and checking evidence, and tampering with what is stored as the database's owner can."""

import io
import zipfile
from contextlib import contextmanager
from uuid import UUID, uuid4

from app.audit.notes import VerifierKey
from app.audit.rules import covered, hash_of
from app.kernel.canonical import sha256
from app.records.evidence.pack import verifying
from app.records.evidence.service import archive
from app.records.evidence.service.archive import Archive
from app.records.evidence.service.inspection import Inspection
from tests.support.company import ok


def inspect(company, kept=(), trusted=(), **options):
    """What `attestary audit verify` finds, as lines, and its tally."""
    deployment = company.deployment
    with deployment.database("operator") as db:
        inspection = Inspection(db, UUID(company.id), deployment.storage.blobs, kept, trusted, **options)
        return [f"[{fault.code}] {fault.message}" for fault in inspection.faults()], inspection.tally


def ledger_faults(company, kept=()):
    return inspect(company, kept)[0]


def export_checkpoint(company, place):
    """Seal all that is committed, as a worker would, and give every checkpoint that is kept there."""
    with company.deployment.database("worker") as db:
        archive.export(db, Archive(place), UUID(company.id))
    return list(Archive(place).of(UUID(company.id)))


def pack_of(document, reader=None):
    answer = (reader or document.reader.company.audrey).get(f"{document.path}/evidence")
    assert (answer.status_code, answer.headers["content-type"]) == (200, "application/zip"), answer.text
    return answer.content


def key_of(company):
    return VerifierKey.parse(ok(company.audrey.get("/audit/key"))["verifierKey"])


def verdict_on(pack, *keys):
    return verifying.verify(io.BytesIO(pack), keys)


def faults_in(pack, *keys):
    return [f"[{fault.code}] {fault.message}" for fault in verdict_on(pack, *keys).faults]


def story_of(document, reader=None):
    """What `attestary verify` tells of the document's pack, which must be valid."""
    verdict = verdict_on(pack_of(document, reader), key_of(document.reader.company))
    assert verdict.faults == []
    return "\n".join([verdict.headline, *(line for each in verdict.sections for line in (each.heading, *each.lines))])


def members_of(pack):
    with zipfile.ZipFile(io.BytesIO(pack)) as packed:
        return {name: packed.read(name) for name in packed.namelist()}


def zipped(members):
    """From a mapping, or from pairs of a name or a ZipInfo and the bytes."""
    written = io.BytesIO()
    with zipfile.ZipFile(written, "w") as packed:
        for name, content in members.items() if isinstance(members, dict) else members:
            packed.writestr(name, content)
    return written.getvalue()


def append_in_clear(company, document_id, action):
    """As the database's owner can: every hash fits, and the facts are not encrypted. Gives the entry's id."""
    chain = [row for row in company.rows("audit_events") if str(row.subject_id) == document_id]
    last, facts = max(chain, key=lambda row: row.chain_no), b'{"facts":{}}'
    forged = last._replace(
        id=uuid4(), action=action, chain_no=last.chain_no + 1, previous_hash=last.event_hash, facts_sha256=sha256(facts)
    )
    row = forged._asdict() | {"event_hash": hash_of(covered(company.id, forged))}
    del row["arrival_no"], row["sequence_no"]
    with as_owner(company) as sql:
        sql(f"insert into audit_events ({', '.join(row)}) values ({', '.join(['%s'] * len(row))})", *row.values())
        statement = "insert into contents (tenant_id, id, kind, body) values (%s, %s, 'AUDIT_FACTS', %s)"
        sql(statement, company.id, forged.id, facts)
    return forged.id


@contextmanager
def as_owner(company):
    """Gives `sql(statement, *params)` under the owner's login, with the triggers of the table it changes turned off."""
    with company.deployment.connect("owner") as connection, connection.transaction():
        connection.execute("select set_config('attestary.tenant', %s, true)", [company.id])

        def sql(statement, *params):
            words = statement.split()
            table = words[1] if words[0] == "update" else words[2]
            connection.execute(f"alter table {table} disable trigger user")
            changed = connection.execute(statement, params or None).rowcount
            connection.execute("set constraints all immediate")
            connection.execute(f"alter table {table} enable trigger user")
            assert changed, f"It changed nothing: {statement}"

        yield sql
