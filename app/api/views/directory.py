"""What the directory's routes share: their filters, their answers, and the way from a request to a sync."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar
from uuid import UUID

from fastapi import Response
from pydantic import BaseModel, BeforeValidator, Field, RootModel, create_model

from app.api.call import Call, reply, shaped_like
from app.api.paging import Page, Paging, Parameters
from app.api.routing import DryRun
from app.db.idempotency import Reply
from app.db.tx import Tx
from app.directory.errors import LastAdmin, SelfGrant
from app.directory.model.changes import Change, SyncPlan
from app.directory.model.entries import Member
from app.directory.model.roster import Roster
from app.directory.service import current, edits, history
from app.directory.service.sync import Run
from app.kernel.actor import Actor, Scope
from app.kernel.canonical import Json
from app.kernel.field_docs import field_docs
from app.kernel.model import Instant, Model, Name, suggestion
from app.kernel.refusal import FieldError, NotFound, require_valid

T = TypeVar("T")

READ_SCOPES = (Scope.ADMIN, Scope.READ)
SYNC_REFUSALS = (LastAdmin, SelfGrant)

_REFERRING_FILTERS = {
    "managerRef": "members",
    "reportsTo": "members",
    "ownerRef": "members",
    "memberRef": "members",
    "parentRef": "costCenters",
    "costCenterRef": "costCenters",
    "legalEntityRef": "legalEntities",
}


class AsOf(Parameters):
    as_of: Instant | None = None
    """The directory as it was at this instant."""


class Listing(Paging, AsOf):
    pass


class Searching(Listing):
    q: Name | None = None
    """Words that are all in the name or the ref, whatever their case and accents."""


class Colleague(Model):
    membership_id: UUID
    ref: str
    display_name: str


class ChangeView(Model):
    section: str
    ref: str
    action: Literal["CREATED", "UPDATED"]
    fields: list[str]
    before: Json | None
    after: Json
    """Like `before`, only the fields that change."""


class SyncResult(Model):
    dry_run: bool
    created: int
    updated: int
    unchanged: int
    changes: list[ChangeView]
    """Exchange rates are counted and not listed."""


def partial(model: type[BaseModel], name: str = "Change", needs: Iterable[str] = ("ref",)) -> Any:
    """Describes an entry of which only some fields have to be given."""
    optional: dict[str, Any] = {
        key: (Annotated[field.annotation, *field.metadata, Field(description=field_docs(model).get(key))], None)
        for key, field in model.model_fields.items()
        if field.is_required() and key not in needs
    }
    return create_model(f"{model.__name__}{name}", __base__=model, **optional)


def fields_of(model: type[BaseModel]) -> BeforeValidator:
    """Describes the body of a PUT. It stays plain JSON, because the sync validates it with what is stored."""
    return shaped_like(partial(model, "Fields", needs=()))


def colleague(member: Member) -> Colleague:
    return Colleague(membership_id=member.membership_id, ref=member.ref, display_name=member.display_name)


def sync_result(plan: SyncPlan, *, dry_run: bool) -> SyncResult:
    befores = [*(change.before for change in plan.changes), *(change.before for change in plan.rates)]
    created = sum(before is None for before in befores)
    changes = [_change_view(change) for change in plan.changes]
    return SyncResult(
        dry_run=dry_run, created=created, updated=len(befores) - created, unchanged=plan.unchanged, changes=changes
    )


def _change_view(change: Change) -> ChangeView:
    fields = change.fields
    # A preview's new member gets another id when it is stored.
    shown = [name for name in fields if name != "membershipId"]
    before, after = change.before.to_json() if change.before else None, change.after.to_json()
    return ChangeView(
        section=change.section,
        ref=change.ref,
        action="UPDATED" if before else "CREATED",
        fields=fields,
        before=before and {name: before.get(name) for name in shown},
        after={name: after.get(name) for name in shown},
    )


def configure(call: Call, query: DryRun, act: Callable[[Tx, Actor, Run], Reply]) -> Response:
    run = Run(call.services.tokens.trusts, dry=query.dry_run == "true")
    if run.dry:
        return call.read(lambda tx, actor: act(tx, actor, run))
    return call.write(lambda tx, actor: act(tx, actor, run), configures=True)


def synchronise(call: Call, query: DryRun, plan: Callable[[Tx, Actor, Run], SyncPlan]) -> Response:
    return configure(call, query, lambda tx, actor, run: reply(sync_result(plan(tx, actor, run), dry_run=run.dry)))


def readable(tx: Tx, actor: Actor, query: AsOf) -> Roster:
    actor.require(*current.READERS)
    require_known(tx, query)
    return history.roster_at(tx, query.as_of)


def require_known(tx: Tx, query: Parameters) -> None:
    """A misspelt filter would otherwise look like a true answer of nobody. Entries are never deleted."""
    sections = current.roster(tx).sections
    require_valid(
        FieldError(f"/{name}", "unknown-reference", f"The directory has no {ref!r}.{suggestion(ref, known)}")
        for name, ref in query.to_json().items()
        if name in _REFERRING_FILTERS and ref not in (known := sections[_REFERRING_FILTERS[name]])
    )


def page(call: Call, tx: Tx, actor: Actor, paging: Paging, by_key: Mapping[str, T]) -> Page[T]:
    pager = call.pager(tx, actor, paging)
    keys, cursor = pager.cut(sorted(key for key in by_key if key > (pager.after or "")), str)
    return Page(items=[by_key[key] for key in keys], next_cursor=cursor)


def agrees(entry: BaseModel, query: BaseModel, *names: str) -> bool:
    """Whether the entry has the value of each of these filters that is given."""
    return all(getattr(query, name) in (None, getattr(entry, name)) for name in names)


@dataclass(frozen=True, slots=True)
class Section:
    """One of the directory's sections as a resource."""

    name: str

    def list(self, call: Call, query: Listing, wanted: Callable[[Any], bool]) -> Response:
        def read(tx: Tx, actor: Actor) -> BaseModel:
            entries = readable(tx, actor, query).sections[self.name]
            return page(call, tx, actor, query, {ref: entry for ref, entry in entries.items() if wanted(entry)})

        return call.read(read)

    def get(self, call: Call, query: AsOf, ref: str) -> Response:
        def read(tx: Tx, actor: Actor) -> BaseModel:
            entry: BaseModel | None = readable(tx, actor, query).sections[self.name].get(ref)
            if entry is None:
                raise NotFound
            return entry

        return call.read(read)

    def put(self, call: Call, query: DryRun, ref: str, body: RootModel[Json]) -> Response:
        def act(tx: Tx, actor: Actor, run: Run) -> Reply:
            return reply(edits.put_entry(tx, actor, self.name, ref, body.root, run).roster.sections[self.name][ref])

        return configure(call, query, act)
