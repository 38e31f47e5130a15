"""The audit search and the reports, each with a form that exports it."""

import json
from typing import cast

from starlette.responses import Response

from app.db.idempotency import Reply
from app.db.tx import Tx
from app.kernel.actor import Actor, Role
from app.kernel.model import parse
from app.kernel.refusal import NotFound
from app.queries import sentences
from app.queries.history import Happening
from app.queries.reports.entries import Entries
from app.queries.reports.model import AuditEntry
from app.queries.reports.reading import REPORTS, SOURCES
from app.records.exports import service as exports
from app.records.exports.model import NewExport
from app.web import formats, language
from app.web.language import N_, _
from app.web.page import Page
from app.web.pages.audit import asking, words
from app.web.routing import Pages

pages = Pages(roles=[Role.AUDITOR], keeps_records=True)
pages.nav(N_("Audit search"), "/audit", group="records", order=60)
pages.nav(N_("Reports"), "/audit/reports", group="records", order=61)

_LONGEST_FACTS = 20_000
_SUGGESTED_ACTIONS = sorted(
    {*sentences.SENTENCES, "ACCESS_DENIED", "RESTRICTED_READ", "EXPORT_DOWNLOADED", "SIGNED_IN", "SIGNED_OUT"}
)


def _sentence(entry: AuditEntry) -> str | None:
    if entry.chain != "DOCUMENT" or entry.action not in sentences.SENTENCES:
        return None
    facts = {name: value for name, value in (entry.facts or {}).items() if value is not None}
    name = entry.actor_name or entry.actor_ref
    told = Happening(entry.chain_no, entry.action, entry.occurred_at, entry.workflow_id, None, name, facts)
    return sentences.sentence(told, cast(sentences.Language, language.current.get()))


def _facts(entry: AuditEntry) -> str:
    text = json.dumps(entry.facts, indent=2, ensure_ascii=False)
    return text if len(text) <= _LONGEST_FACTS else f"{text[:_LONGEST_FACTS]}…\n{_('An export has the rest.')}"


@pages.get("/audit")
def search_audit(page: Page) -> Response:
    return page.render(
        "audit/search.html",
        name=Entries.name,
        found=asking.listing(page, Entries),
        words=words,
        zone=formats.zone.get(),
        actions=_SUGGESTED_ACTIONS,
        sentence=_sentence,
        facts=_facts,
    )


@pages.get("/audit/reports")
def first_report(page: Page) -> Response:
    return page.redirect(f"/audit/reports/{next(iter(REPORTS))}")


@pages.get("/audit/reports/{name}")
def show_report(page: Page, name: str) -> Response:
    if name not in REPORTS:
        raise NotFound
    found = asking.listing(page, REPORTS[name], with_totals=True)
    return page.render("audit/report.html", name=name, found=found, words=words, zone=formats.zone.get())


def _exported_page(page: Page, name: str) -> Response:
    return search_audit(page) if name == Entries.name else show_report(page, name)


@pages.post("/audit/reports/{name}/export", again=_exported_page)
def start_export(page: Page, name: str) -> Response:
    if name not in SOURCES:
        raise NotFound
    filters = asking.as_filters(asking.typed_filters(page, SOURCES[name]))
    asked = {each: page.form.get(each) for each in ("format", "purpose")}
    new = parse(NewExport, {"report": name, "filters": filters, **asked})

    def act(tx: Tx, actor: Actor) -> Reply:
        return page.done(f"/audit/exports/{exports.request(tx, actor, new).id}")

    return page.write(act)
