"""What the platform decides about a tenant."""

from typing import Annotated, Literal

from pydantic import Field

from app.kernel.model import Model, patterned

DEFAULT_REGION = "default"

Status = Literal["ACTIVE", "SUSPENDED", "CLOSED"]
Region = Annotated[
    str,
    *patterned(r"[a-z0-9][a-z0-9-]{0,62}", "invalid-region", "Use up to 63 small letters, digits and hyphens."),
]


class Quotas(Model):
    """One that is left out does not limit."""

    requests_per_second: Annotated[int, Field(strict=True, ge=1, le=1_000_000)] | None = None
    """Of all its members together, in each API process."""
    documents_per_month: Annotated[int, Field(strict=True, ge=0, le=10**12)] | None = None
    """New documents in a calendar month, in UTC."""
    storage_bytes: Annotated[int, Field(strict=True, ge=0, lt=2**53)] | None = None
    """The size of all its attachments."""
