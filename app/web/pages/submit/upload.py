"""The first step: a file, a photo or neither. An e-invoice becomes a draft at once; anything else goes on to a form."""

from starlette.responses import Response

from app.attachments import media
from app.attachments.model import LARGEST_FILE, Incoming
from app.attachments.rules import shown_name
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.execution.rules.standing import require
from app.formats.errors import InvalidInvoice, NoInvoiceData, UnreadableFile, UnsupportedFormat
from app.intake.rules.rights import SUBMITTERS
from app.intake.service import files
from app.kernel.actor import Actor
from app.kernel.refusal import FieldError, Invalid, Refusal
from app.policy.model.document_type import PAYMENT_PROPOSAL
from app.queries.search import Search, search
from app.web.language import N_, _
from app.web.page import Page
from app.web.pages.submit import choices, held
from app.web.routing import Pages

pages = Pages(roles=SUBMITTERS)
pages.nav(N_("Submit a document"), "/submit", order=20)

_INVOICE = "SUPPLIER_INVOICE"


@pages.get("/submit")
def start(page: Page) -> Response:
    def query(tx: Tx, actor: Actor) -> tuple[list[tuple[str, str]], str, str]:
        kinds = [(key, choices.name_of(kind)) for key, kind in choices.kinds_for(tx, actor).items()]
        last, _ = search(tx, actor, Search(owner_ref=actor.ref), None, 1)
        return kinds, *((last[0].document.document_type, last[0].document.legal_entity_ref) if last else (_INVOICE, ""))

    kinds, kind, entity = page.read(query)
    entities = [(ref, page.roster.entities[ref].name) for ref in choices.entities_for(page.roster, page.actor)]
    return page.render("submit/start.html", kinds=kinds, kind=kind, entities=entities, entity=entity)


@pages.post("/submit", again=start, upload_limit=LARGEST_FILE)
def upload(page: Page) -> Response:
    kind, entity, sent = page.form.get("type"), page.form.get("entity"), page.form.files("file")
    if entity not in choices.entities_for(page.roster, page.actor):
        raise Invalid(errors=[FieldError("/entity", "required", _("Fill this in."))])
    unread = None
    if len(sent) == 1 and _may_be_read(sent[0], kind):
        try:
            imported = files.read_file(sent[0], {"legalEntityRef": entity}, shown_name(sent[0].filename))
        except (NoInvoiceData, InvalidInvoice, UnreadableFile, UnsupportedFormat) as refusal:
            if kind == PAYMENT_PROPOSAL:
                raise
            unread = None if isinstance(refusal, NoInvoiceData) else page.seal("unread", _cause(refusal))
        else:
            return _import(page, imported)
    tickets = {held.FIELD: [each.ticket for each in held.hold(page, sent)]}
    return page.redirect(page.url("/submit/new", type=kind, entity=entity, unread=unread, **tickets))


def _may_be_read(file: Incoming, kind: str) -> bool:
    """A hotel's hybrid PDF on a claim is a receipt. XML is no use to an approver unread, and may hold salaries."""
    return kind in (_INVOICE, PAYMENT_PROPOSAL) or media.detect(file.body.stream) == "application/xml"


def _cause(refusal: Refusal) -> str:
    return " ".join([error.message for error in refusal.errors[:3]] or [refusal.detail.partition(". ")[0]])[:400]


def _import(page: Page, imported: files.Imported) -> Response:
    require(page.read(lambda tx, actor: files.against_receiving(tx, actor, imported)))
    with page.store(imported.files) as stored:

        def act(tx: Tx, actor: Actor) -> Reply:
            received = files.receive(tx, actor, imported, stored)
            document_id = received.document.id
            if not received.created:
                notice = _("This file has been sent before. Here is its document.")
                return page.done(f"/documents/{document_id}", notice, document_id=document_id)
            said = [_("The file was read. Check it, and say who bears the cost.")]
            said += [warning.message for warning in imported.warnings]
            return page.done(f"/submit/{document_id}", " ".join(said), document_id=document_id)

        return page.write(act)
