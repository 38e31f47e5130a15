"""A policy read from files, as it would be if all of it were published for a directory. Needs no database."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from pathlib import Path
from uuid import UUID

from app.analysis.offline_files import Files, Holds, Source
from app.directory.model.entries import SECTIONS, ExchangeRate
from app.directory.model.rates import RateTable
from app.directory.model.roster import Roster, Tenant
from app.directory.service.sync import plan_offline
from app.kernel.canonical import Json, canonical, sha256
from app.kernel.ids import derived_id
from app.kernel.model import Code, Model, parse, suggestion
from app.kernel.refusal import FieldError, Invalid, pointer, require_valid
from app.policy.model.document_type import DocumentType
from app.policy.model.policy import Policy, TemplateVersion
from app.policy.rules.content import type_named
from app.policy.rules.publication import serves_everywhere
from app.policy.rules.template_faults import read_template
from app.policy.rules.types import read_type
from app.policy.service.selection import SelectionPolicy

_NOBODY = UUID(int=0)
_TENANT = Tenant(_NOBODY, "offline", "Offline", "offline", "ACTIVE", _NOBODY)


class _TypeFile(Model):
    type_key: Code
    definition: Json


class _SelectionFile(SelectionPolicy):
    document_type: Code


@dataclass(frozen=True, slots=True)
class Fault:
    file: Path
    line: int | None
    error: FieldError


@dataclass(frozen=True, slots=True)
class Directory:
    roster: Roster
    rates: Sequence[ExchangeRate]

    def rates_on(self, day: date) -> RateTable:
        return RateTable(self.rates, day, self.roster.settings.maximum_rate_age_days)


@dataclass
class Workspace:
    """What has a fault is left out of the policy."""

    now: datetime
    policy: Policy = field(default_factory=Policy)
    directory: Directory | None = None
    # By template key.
    sources: dict[str, Source] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)


def load(files: Files, now: datetime) -> Workspace:
    space = Workspace(now)
    if files.directory:
        with _noting_faults(space, files.directory):
            space.directory = _read_directory(files.directory.body, now)
    for holds, key_field, add in (
        (Holds.DOCUMENT_TYPE, "typeKey", _add_type),
        (Holds.TEMPLATE, "templateKey", _add_template),
        (Holds.SELECTION_POLICY, "documentType", _add_selection_policy),
    ):
        space.faults += _repeats(files.holding(holds), key_field)
        for source in files.holding(holds):
            with _noting_faults(space, source):
                add(space, source)
    return space


def _located(source: Source, errors: Iterable[FieldError]) -> list[Fault]:
    faults = (Fault(source.path, source.line_of(error.pointer), error) for error in errors)
    return sorted(faults, key=lambda fault: fault.line or 0)


@contextmanager
def _noting_faults(space: Workspace, source: Source) -> Iterator[None]:
    try:
        yield
    except Invalid as invalid:
        space.faults += _located(source, invalid.errors)


def _repeats(sources: Iterable[Source], key_field: str) -> Iterator[Fault]:
    first: dict[str, Source] = {}
    for source in sources:
        if isinstance(key := source.body.get(key_field), str) and first.setdefault(key, source) is not source:
            message = f"{first[key].path} has the same {key_field}. Keep one of the two."
            yield from _located(source, [FieldError(f"/{key_field}", "duplicate", message)])


def _read_directory(body: Json, now: datetime) -> Directory:
    require_valid(_section_faults(body))
    plan = plan_offline(Roster(_TENANT), body, now)
    return Directory(plan.roster, [change.after for change in plan.rates])


def _section_faults(body: Mapping[str, object]) -> Iterator[FieldError]:
    known = (*SECTIONS, "exchangeRates", "settings")
    for name, section in body.items():
        if name not in known:
            yield FieldError(pointer(name), "unknown-field", f"There is no such section.{suggestion(name, known)}")
        elif name == "settings" and not isinstance(section, dict | None):
            yield FieldError("/settings", "wrong-type", "Give an object here.")
        elif name != "settings" and not isinstance(section, list | None):
            yield FieldError(pointer(name), "wrong-type", "Give a list here.")
        elif isinstance(section, list):
            strays = (index for index, entry in enumerate(section) if not isinstance(entry, dict))
            yield from (FieldError(pointer(name, index), "wrong-type", "Give an object here.") for index in strays)


def _add_type(space: Workspace, source: Source) -> None:
    file = parse(_TypeFile, source.body)
    try:
        definition = read_type(file.definition, file.type_key, space.policy)
    except Invalid as invalid:
        raise Invalid(errors=[error.under("/definition") for error in invalid.errors]) from None
    types = {**space.policy.types, file.type_key: DocumentType(file.type_key, 1, definition)}
    space.policy = replace(space.policy, types=types)


def _add_template(space: Workspace, source: Source) -> None:
    template = read_template(source.body, space.policy.types)
    key = template.template_key
    version = TemplateVersion(
        id=derived_id(_NOBODY, f"version:{key}"),
        template_id=derived_id(_NOBODY, f"template:{key}"),
        template_key=key,
        version_no=1,
        status="DRAFT",
        source_json=source.body,
        config_sha256=sha256(canonical(source.body)),
        change_note=f"Read from {source.path}.",
        created_by_membership_id=_NOBODY,
        created_at=space.now,
        edited_by_membership_id=_NOBODY,
        edited_at=space.now,
    )
    space.policy = space.policy.with_versions([version])
    space.sources[key] = source


def _add_selection_policy(space: Workspace, source: Source) -> None:
    file = parse(_SelectionFile, source.body)
    kind, key = type_named(space.policy, file.document_type), file.fallback_template_key
    if (file.no_match_action == "USE_FALLBACK_TEMPLATE") != (key is not None):
        message = "USE_FALLBACK_TEMPLATE needs a fallbackTemplateKey, and BLOCK_SUBMISSION takes none."
        raise Invalid(errors=[FieldError("/fallbackTemplateKey", "fallback-mismatch", message)])
    if key and not serves_everywhere(space.policy, key, kind.key):
        message = f"These files hold no sound template {key!r} for {kind.key}. Add it, or name another."
        raise Invalid(errors=[FieldError("/fallbackTemplateKey", "unknown-reference", message)])
    if key:
        space.policy = replace(space.policy, fallbacks={**space.policy.fallbacks, kind.key: key})
