from typing import Annotated

from fastapi import Path, Query, Response
from pydantic import RootModel

from app.api.call import CurrentCall, reply, shaped_like
from app.api.paging import Page, Paging
from app.api.routing import Routes
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.kernel.actor import Actor, Scope
from app.kernel.canonical import Json
from app.kernel.model import Code, Model
from app.policy.model.document_type import BUILT_IN, DocumentType, TypeDefinition
from app.policy.service import types

routes = Routes("Policy")

TypeKey = Annotated[Code, Path(alias="documentType")]
TYPE = "/document-types/{documentType}"
_READING = (Scope.READ, Scope.ADMIN, Scope.SUBMIT)


class DocumentTypeBody(RootModel[Annotated[Json, shaped_like(TypeDefinition)]]):
    """The whole definition. A field that is left out takes its default, not its earlier value."""


class DocumentTypeView(Model):
    document_type: str
    version_no: int
    """A built-in definition is version 0."""
    schema_version: str
    """What a sealed version that was checked by this one records."""
    built_in: bool
    definition: TypeDefinition


def _view(kind: DocumentType) -> DocumentTypeView:
    return DocumentTypeView(
        document_type=kind.key,
        version_no=kind.version_no,
        schema_version=kind.schema_version,
        built_in=kind.key in BUILT_IN,
        definition=kind.definition,
    )


def _page(kinds: list[DocumentType], cursor: str | None) -> Page[DocumentTypeView]:
    return Page[DocumentTypeView](items=[_view(kind) for kind in kinds], next_cursor=cursor)


@routes.command("PUT", TYPE, Scope.ADMIN, response=DocumentTypeView)
def define_document_type(call: CurrentCall, key: TypeKey, body: DocumentTypeBody) -> Response:
    """Make this the type's next version, at once. The definition it already has makes no new version."""

    def act(tx: Tx, actor: Actor) -> Reply:
        return reply(_view(types.define(tx, actor, key, body.root)))

    return call.write(act, configures=True)


@routes.query("/document-types", *_READING, response=Page[DocumentTypeView])
def list_document_types(call: CurrentCall, paging: Annotated[Paging, Query()]) -> Response:
    """The newest version of each type, in order of key."""

    def query(tx: Tx, actor: Actor) -> Page[DocumentTypeView]:
        pager = call.pager(tx, actor, paging)
        return _page(*pager.cut(types.newest_of_each(tx, pager.after or "", pager.limit + 1), lambda kind: kind.key))

    return call.read(query)


@routes.query(TYPE, *_READING, response=DocumentTypeView)
def get_document_type(call: CurrentCall, key: TypeKey) -> Response:
    """The version that checks documents now."""
    return call.read(lambda tx, _: _view(types.newest(tx, key)))


@routes.query(f"{TYPE}/versions", *_READING, response=Page[DocumentTypeView])
def list_document_type_versions(call: CurrentCall, key: TypeKey, paging: Annotated[Paging, Query()]) -> Response:
    """A type's versions, oldest first."""

    def query(tx: Tx, actor: Actor) -> Page[DocumentTypeView]:
        pager = call.pager(tx, actor, paging)
        return _page(*pager.cut(types.versions_of(tx, key, pager.after, pager.limit + 1), lambda kind: kind.version_no))

    return call.read(query)


@routes.query(f"{TYPE}/versions/{{versionNo}}", *_READING, response=DocumentTypeView)
def get_document_type_version(
    call: CurrentCall, key: TypeKey, version_no: Annotated[int, Path(alias="versionNo", ge=0, le=2**31 - 1)]
) -> Response:
    return call.read(lambda tx, _: _view(types.find(tx, key, version_no)))
