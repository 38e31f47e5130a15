"""The entries of a tenant's directory, as they are sent, read and kept in its history."""

from collections.abc import Iterable
from datetime import datetime
from functools import cache
from typing import Annotated, Any, Literal, TypeVar
from uuid import UUID
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    StrictBool,
    StrictInt,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    WrapSerializer,
)

from app.directory.model.calendar import HolidayRegion, Weekday
from app.kernel.clock import within
from app.kernel.model import Code, Day, Instant, Key, Model, Name, Ref, fault, patterned, suggestion
from app.kernel.money import Currency, Limit, RateValue

T = TypeVar("T")
Status = Literal["ACTIVE", "ENDED"]
Subject = Annotated[str, StringConstraints(min_length=1, max_length=500)]
Email = Annotated[
    str, *patterned(r"[^\s@]{1,64}@[^\s@]{1,250}", "invalid-email", "Send one address, such as anna@acme.example.")
]


def _as_set(values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(sorted(set(values)))


# Order and repeats carry no meaning, so a sync that only reorders a list changes nothing.
SetOf = Annotated[tuple[T, ...], Field(max_length=5000), AfterValidator(_as_set)]


@cache
def _zones() -> frozenset[str]:
    return frozenset(available_timezones() - {"localtime"})


def _time_zone(name: str) -> str:
    if name not in _zones():
        raise fault(
            "unknown-time-zone", "Send an IANA time zone, such as Europe/Stockholm." + suggestion(name, _zones())
        )
    return name


TimeZone = Annotated[str, AfterValidator(_time_zone)]


class Windowed(Model):
    valid_from: Instant | None = None
    valid_until: Instant | None = None
    """Exclusive."""

    def in_window(self, now: datetime) -> bool:
        return within(now, self.valid_from, self.valid_until)

    def has_lapsed(self, now: datetime) -> bool:
        return self.valid_until is not None and self.valid_until <= now


class RoleGrant(Windowed):
    role_key: Key
    legal_entity_ref: Ref | None = None
    """Limits the role to one legal entity."""


_ROLE_KEY: TypeAdapter[str] = TypeAdapter(Key)


def _widen_role(value: object) -> object:
    if not isinstance(value, str):
        return value
    try:
        return {"roleKey": _ROLE_KEY.validate_python(value)}
    except ValidationError as error:
        raise fault("invalid-key", error.errors()[0]["msg"]) from None


def _narrow_role(grant: RoleGrant, serialize: SerializerFunctionWrapHandler) -> Key | RoleGrant:
    unlimited = not (grant.legal_entity_ref or grant.valid_from or grant.valid_until)
    return grant.role_key if unlimited else serialize(grant)


def ordered_roles(grants: Iterable[RoleGrant]) -> tuple[RoleGrant, ...]:
    """Every field is in the key, or two processes could order the same roles differently and see a change."""
    return tuple(
        sorted(set(grants), key=lambda g: (g.role_key, g.legal_entity_ref or "", str(g.valid_from), str(g.valid_until)))
    )


HeldRole = Annotated[
    RoleGrant,
    BeforeValidator(_widen_role, json_schema_input_type=Key | RoleGrant),
    WrapSerializer(_narrow_role, return_type=Any, when_used="json"),
]


class Member(Windowed):
    membership_id: UUID
    ref: Ref
    issuer: Subject
    subject: Subject
    kind: Literal["HUMAN", "SERVICE"] = "HUMAN"
    display_name: Name
    email: Email | None = None
    status: Literal["ACTIVE", "SUSPENDED", "ENDED"] = "ACTIVE"
    """Ending a membership also ends its roles, groups, clearances and authority."""
    manager_ref: Ref | None = None
    employee_ref: Ref | None = None
    roles: Annotated[tuple[HeldRole, ...], Field(max_length=500), AfterValidator(ordered_roles)] = ()
    """Role keys, or objects for roles that are limited to a legal entity or a window."""
    groups: SetOf[Ref] = ()
    clearances: SetOf[Code] = ()

    def roles_at(self, now: datetime) -> frozenset[tuple[str, str | None]]:
        return frozenset((grant.role_key, grant.legal_entity_ref) for grant in self.roles if grant.in_window(now))

    def holds(self, role: str, entity: str | None, now: datetime) -> bool:
        return any(
            grant.role_key == role and grant.legal_entity_ref in (None, entity) and grant.in_window(now)
            for grant in self.roles
        )


class Calendar(Model):
    ref: Ref
    name: Name
    holidays: HolidayRegion | None = None
    weekend: Annotated[SetOf[Weekday], Field(max_length=6)] | None = None
    """By default the weekend of the holiday region, else Saturday and Sunday."""
    closed_dates: SetOf[Day] = ()
    open_dates: SetOf[Day] = ()
    """Working days whatever the weekend and the holidays say."""


class LegalEntity(Model):
    ref: Ref
    name: Name
    currency: Currency
    time_zone: TimeZone = "UTC"
    holidays: HolidayRegion | None = None
    calendar_ref: Ref | None = None
    status: Status = "ACTIVE"


class CostCenter(Model):
    ref: Ref
    name: Name
    owner_ref: Ref | None = None
    parent_ref: Ref | None = None
    status: Status = "ACTIVE"


class Grant(Windowed):
    """One row of the authority matrix. A dimension that is left out covers everything."""

    ref: Ref
    member_ref: Ref
    maximum_amount: Limit
    legal_entity_ref: Ref | None = None
    document_type: Code | None = None
    cost_center_ref: Ref | None = None
    """Also covers the cost centres below it."""
    status: Status = "ACTIVE"


class ExchangeRate(Model):
    """One unit of `from` costs `rate` units of `to`."""

    date: Day
    from_: Currency = Field(alias="from")
    to: Currency
    rate: RateValue


class TenantSettings(Model):
    require_second_publisher: StrictBool = True
    """Whether a template's publisher must differ from its last editor."""
    maximum_rate_age_days: Annotated[StrictInt, Field(ge=0, le=366)] = 7
    case_numbers: StrictBool = False
    """Whether a document gets a gapless number, per legal entity and year, when it is first submitted."""
    incompatible_roles: Annotated[tuple[Annotated[SetOf[Key], Field(min_length=2)], ...], Field(max_length=200)] = ()
    """Sets of roles of which nobody may hold two."""
    split_purchase_days: Annotated[StrictInt, Field(ge=0, le=366)] = 7
    """How close the issue dates of invoices must be to count as one split purchase. 0 turns that flag off."""
    override_role_days: Annotated[StrictInt, Field(ge=1, le=366)] = 90
    """How long `override-operator` lasts when it is given without an end."""
    second_operator_above: Limit | None = None
    """An override of a larger amount waits for a second operator to confirm it."""


Entry = Member | Calendar | LegalEntity | CostCenter | Grant

# In the order they are stored, which is the order they refer to each other in.
SECTIONS: dict[str, type[Entry]] = {
    "calendars": Calendar,
    "legalEntities": LegalEntity,
    "members": Member,
    "costCenters": CostCenter,
    "authority": Grant,
}
