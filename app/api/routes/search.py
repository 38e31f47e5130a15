from typing import Annotated
from uuid import UUID

from fastapi import Query, Response

from app.api.call import CurrentCall
from app.api.paging import Page, Paging
from app.api.routing import Routes
from app.db.tx import Tx
from app.directory.service import current as directory
from app.intake.model import DocumentState
from app.intake.rules.search import Summary
from app.kernel.actor import Actor, Scope
from app.kernel.model import Instant
from app.queries.search import Search, search

routes = Routes("Documents")


class SearchParameters(Search, Paging):
    pass


class FoundDocument(Summary):
    document_id: UUID
    document_type: str
    state: DocumentState
    legal_entity_ref: str
    external_system: str
    external_ref: str
    case_number: str | None
    owner_ref: str
    updated_at: Instant
    erased_at: Instant | None
    etag: str


@routes.query("/documents", Scope.READ, response=Page[FoundDocument])
def search_documents(call: CurrentCall, parameters: Annotated[SearchParameters, Query()]) -> Response:
    """The documents you can see that meet every filter, newest first, by their newest content."""

    def query(tx: Tx, actor: Actor) -> Page[FoundDocument]:
        pager, members = call.pager(tx, actor, parameters), directory.roster(tx).by_id
        hits, last = search(tx, actor, parameters, pager.after_id, pager.limit)
        items = [
            FoundDocument(
                **dict(hit.summary),
                document_id=hit.document.id,
                document_type=hit.document.document_type,
                state=DocumentState(hit.document.state),
                legal_entity_ref=hit.document.legal_entity_ref,
                external_system=hit.document.external_system,
                external_ref=hit.document.external_ref,
                case_number=hit.document.case_number,
                owner_ref=members[hit.document.owner_membership_id].ref,
                updated_at=hit.document.updated_at,
                erased_at=hit.document.erased_at,
                etag=str(hit.document.tag),
            )
            for hit in hits
        ]
        return Page[FoundDocument](items=items, next_cursor=pager.cursor(last))

    return call.read(query)
