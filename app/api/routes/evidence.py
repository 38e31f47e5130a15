from typing import Annotated

from fastapi import Query, Response
from pydantic import Field
from starlette.responses import StreamingResponse

from app.api.call import CurrentCall, reply, respond
from app.api.paging import Parameters
from app.api.routing import DocumentId, Reasoned, Routes
from app.attachments.errors import StorageUnavailable
from app.audit import ledger, proofs, sequencing
from app.audit.errors import LedgerDamaged
from app.audit.keys import Keys
from app.audit.notes import encoded
from app.commands import evidence
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.kernel.actor import Actor, Role, Scope
from app.kernel.model import Instant, Model
from app.kernel.refusal import FieldError, require_valid

routes = Routes("Evidence")

Size = Annotated[int, Field(ge=1, lt=2**53)]


class LedgerKeys(Model):
    verifier_key: str
    """The key that signs now, in the signed-note form `name+id+key`."""
    earlier_keys: list[str]
    """Newest first. What they signed stays valid."""
    successions: list[str]
    """For each earlier key, a note that it and its successor have both signed."""


class LedgerCheckpoint(Model):
    tree_size: int
    root_hash: str
    """In base64, like every hash of the tree."""
    checkpoint: str
    """The signed note. Keep this, exactly as it is: the other fields are not signed."""
    signed_at: Instant


class InclusionParameters(Parameters):
    position: Size
    """The entry's position in the ledger, from 1."""
    tree_size: Size | None = None
    """That of the checkpoint to prove against. By default the newest."""


class InclusionProof(Model):
    leaf_index: int
    """The position less one."""
    tree_size: int
    leaf_hash: str
    hashes: list[str]


class ConsistencyParameters(Parameters):
    old_size: Size
    """That of a checkpoint you have kept."""
    tree_size: Size | None = None
    """That of a later one. By default the newest."""


class ConsistencyProof(Model):
    old_size: int
    tree_size: int
    hashes: list[str]


def _keys_view(keys: Keys) -> LedgerKeys:
    earlier = [str(key) for key in keys.earlier_keys]
    return LedgerKeys(verifier_key=str(keys.verifier_key), earlier_keys=earlier, successions=keys.successions)


def _tree_size(tx: Tx, actor: Actor, asked: int | None, name: str, within: int) -> int:
    actor.require_anywhere(*evidence.LEDGER_READERS)
    sealed = ledger.ask_checkpoint(tx).get()
    newest = sealed.size if sealed else 0
    size = asked or newest
    require_valid(
        FieldError(f"/{field}", "beyond-the-tree", f"This is past the end of the tree, which has {most} entries.")
        for field, value, most in (("treeSize", size, newest), (name, within, min(size, newest)))
        if value > most
    )
    return size


@routes.query(
    "/documents/{documentId}/evidence",
    Scope.AUDIT,
    response="application/zip",
    refusals=[LedgerDamaged, StorageUnavailable],
)
def get_evidence_pack(call: CurrentCall, document_id: DocumentId) -> Response:
    """A zip that `attestary verify` checks without this server. It covers all that was committed before the request."""
    pack = evidence.make_pack(call.services.gateway, call.services.storage.blobs, call.caller, document_id)
    return StreamingResponse(pack.chunks(), media_type="application/zip", headers=pack.headers)


@routes.query("/audit/key", Scope.AUDIT, Scope.ADMIN, response=LedgerKeys, refusals=[LedgerDamaged])
def get_ledger_keys(call: CurrentCall) -> Response:
    """The public keys that verify this tenant's checkpoints and packs."""
    return respond(reply(_keys_view(evidence.ledger_keys(call.services.gateway, call.caller))))


@routes.command("POST", "/audit/key/rotate", Scope.ADMIN, response=LedgerKeys, refusals=[LedgerDamaged])
def rotate_ledger_key(call: CurrentCall, body: Reasoned) -> Response:
    """Sign with a new key from now on, and destroy the old private key. Needs `tenant-admin`."""

    def act(tx: Tx, actor: Actor) -> Reply:
        actor.require(Role.TENANT_ADMIN)
        return reply(_keys_view(sequencing.rotate_key(tx, actor, body.reason)))

    return call.write(act, configures=True)


@routes.query("/audit/checkpoint", Scope.AUDIT, response=LedgerCheckpoint, refusals=[LedgerDamaged])
def get_ledger_checkpoint(call: CurrentCall) -> Response:
    """A signed checkpoint of all that was committed before the request."""
    sealed = evidence.latest_checkpoint(call.services.gateway, call.caller)
    view = LedgerCheckpoint(
        tree_size=sealed.size, root_hash=encoded(sealed.root), checkpoint=sealed.note, signed_at=sealed.signed_at
    )
    return respond(reply(view))


@routes.query("/audit/proofs/inclusion", Scope.AUDIT, response=InclusionProof, refusals=[LedgerDamaged])
def get_inclusion_proof(call: CurrentCall, asked: Annotated[InclusionParameters, Query()]) -> Response:
    """The RFC 9162 proof that an entry is in the tree."""

    def query(tx: Tx, actor: Actor) -> InclusionProof:
        size = _tree_size(tx, actor, asked.tree_size, "position", asked.position)
        leaf = (asked.position - 1, asked.position)
        return InclusionProof(
            leaf_index=leaf[0],
            tree_size=size,
            leaf_hash=encoded(proofs.roots(tx, {leaf})[leaf]),
            hashes=[encoded(each) for each in proofs.inclusion(tx, [asked.position], size)[asked.position]],
        )

    return call.read(query)


@routes.query("/audit/proofs/consistency", Scope.AUDIT, response=ConsistencyProof, refusals=[LedgerDamaged])
def get_consistency_proof(call: CurrentCall, asked: Annotated[ConsistencyParameters, Query()]) -> Response:
    """The RFC 9162 proof that the ledger has only grown since an earlier checkpoint."""

    def query(tx: Tx, actor: Actor) -> ConsistencyProof:
        size = _tree_size(tx, actor, asked.tree_size, "oldSize", asked.old_size)
        hashes = [encoded(each) for each in proofs.consistency(tx, asked.old_size, size)]
        return ConsistencyProof(old_size=asked.old_size, tree_size=size, hashes=hashes)

    return call.read(query)
