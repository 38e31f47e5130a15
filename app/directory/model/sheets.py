"""The spreadsheets that the directory reads. Each column's key is the field that it fills."""

from dataclasses import dataclass

from app.formats.tables import Column, Kind, Table


def _column(key: str, aliases: str, kind: Kind = "text") -> Column:
    return Column(key, aliases.split(", "), kind, required=key == "ref")


_STATUS = Column("status")
_WINDOW = (
    _column("validFrom", "from, start date, giltig från, gäller från, från, från och med, fr.o.m., startdatum", "date"),
    _column(
        "validUntil",
        "valid to, until, to, end date, last day, giltig till, gäller till, till, till och med, t.o.m., slutdatum",
        "date",
    ),
)

COLUMNS: dict[str, tuple[Column, ...]] = {
    "members": (
        _column("ref", "id, reference, member, member ref, referens, medlem"),
        _column("subject", "login, user id, inloggning, användar-id"),
        _column("issuer", "utfärdare"),
        _column("kind", "type, typ"),
        _column("displayName", "name, full name, namn, visningsnamn"),
        _column("email", "email address, e-post, e-postadress, mejl"),
        _STATUS,
        _column("managerRef", "manager, reports to, chef, närmaste chef"),
        _column("employeeRef", "employee number, employee no, employee id, anställningsnummer, anst.nr"),
        _column("roles", "role, roller, roll", "list"),
        _column("groups", "group, grupper, grupp", "list"),
        _column("clearances", "clearance, behörigheter, behörighet", "list"),
        *_WINDOW,
    ),
    "costCenters": (
        _column("ref", "id, reference, code, cost centre, cost center, referens, kod, kostnadsställe, kst"),
        _column("name", "description, namn, benämning"),
        _column("ownerRef", "owner, responsible, ägare, ansvarig"),
        _column("parentRef", "parent, parent cost centre, parent cost center, överordnat, överordnat kostnadsställe"),
        _STATUS,
    ),
    "authority": (
        _column("ref", "id, reference, referens"),
        _column("memberRef", "member, approver, medlem, attestant"),
        _column("maximumAmount", "limit, amount, max amount, beloppsgräns, attestgräns, belopp, maxbelopp", "decimal"),
        _column("currency", "valuta"),
        _column("legalEntityRef", "legal entity, entity, company, bolag, företag, juridisk person"),
        _column("documentType", "dokumenttyp"),
        _column("costCenterRef", "cost centre, cost center, kostnadsställe, kst"),
        *_WINDOW,
        _STATUS,
    ),
}


@dataclass(frozen=True, slots=True)
class Upload:
    """A spreadsheet that has been read, and not yet compared with the directory."""

    section: str
    table: Table
    # For the dates of rows that have no legal entity.
    time_zone: str | None
    ignored_columns: tuple[str, ...]
