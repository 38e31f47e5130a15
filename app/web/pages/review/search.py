from dataclasses import replace
from typing import Any
from uuid import UUID

from starlette.responses import Response

from app.db.tx import Tx
from app.kernel.actor import Actor
from app.kernel.model import try_parse
from app.kernel.refusal import Invalid
from app.policy.service import current as policies
from app.queries.search import Search, search
from app.web import briefs, words
from app.web.language import N_
from app.web.page import Page
from app.web.routing import Pages

pages = Pages()
pages.nav(N_("All documents"), "/documents", order=30)

PER_PAGE = 25
_AMOUNTS = ("minimumAmount", "maximumAmount")
_NARROWING = ("state", "documentType", "legalEntityRef", *_AMOUNTS, "issuedFrom", "issuedTo")


@pages.get("/documents")
def search_documents(page: Page) -> Response:
    typed = {name: page.query.get(name) for name in ("q", *_NARROWING) if page.query.get(name)}
    wanted, errors = try_parse(Search, typed | {name: page.query.number(name) for name in _AMOUNTS if name in typed})
    after = page.unseal("documents", page.query.get("after"))
    if errors:
        page.refusal, page.form = (
            Invalid(errors=errors),
            replace(page.query, fields=[*typed.items(), ("_form", "search")]),
        )

    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        hits, last = search(tx, actor, wanted, after and UUID(after), PER_PAGE) if wanted else ([], None)
        return {
            "hits": [(briefs.of_summary(tx, hit.document, hit.summary), hit.summary) for hit in hits],
            "cursor": last and page.seal("documents", last),
            "types": words.type_choices(policies.policy(tx).types),
        }

    return page.render(
        "review/search.html", searched=bool(typed), narrowed=bool(typed.keys() - {"q"}), **page.read(query)
    )
