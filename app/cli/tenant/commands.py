"""The options of `attestary tenant`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.options import Slug
from app.cli.terminal import say

group = typer.Typer(help="Manage tenants.", no_args_is_help=True)

Reason = Annotated[str, typer.Option(help="Why. It goes into the tenant's audit ledger.")]
Quota = Annotated[str | None, typer.Option(metavar="N|none")]


@group.command()
def create(
    slug: Slug,
    admin_subject: Annotated[str, typer.Option(help="The subject of the first administrator's tokens.")],
    name: Annotated[str | None, typer.Option(help="The tenant's display name. By default the slug.")] = None,
    issuer: Annotated[str | None, typer.Option(help="By default the platform's issuer, or the only one.")] = None,
    admin_ref: Annotated[str, typer.Option(help="The administrator's ref in the directory.")] = "admin",
    admin_name: Annotated[str, typer.Option(help="The administrator's display name.")] = "Administrator",
    admin_email: Annotated[str | None, typer.Option(help="The administrator's email address.")] = None,
) -> None:
    """Create a tenant and its first administrator, with the settings of `serve`."""
    from app.cli.tenant.platform import create_tenant

    admin = {"ref": admin_ref, "subject": admin_subject, "displayName": admin_name, "email": admin_email}
    say(json.dumps(create_tenant({"slug": slug, "displayName": name or slug, "issuer": issuer, "admin": admin})))


@group.command()
def show(slug: Slug) -> None:
    """Print a tenant's status, home region, quotas and usage."""
    _run(slug, None)


@group.command()
def suspend(slug: Slug, reason: Reason) -> None:
    """Refuse every member, and hold the tenant's timers, until it is resumed."""
    _run(slug, lambda _: {"status": "SUSPENDED", "reason": reason})


@group.command()
def resume(slug: Slug, reason: Reason) -> None:
    """End a suspension."""
    _run(slug, lambda _: {"status": "ACTIVE", "reason": reason})


@group.command()
def close(
    slug: Slug,
    reason: Reason,
    abandon: Annotated[
        bool, typer.Option("--abandon-live-workflows", help="Although documents still wait for approval.")
    ] = False,
) -> None:
    """Close a tenant for good. Nothing is deleted, and its auditors and records managers keep their access."""
    _run(slug, lambda _: {"status": "CLOSED", "reason": reason, "abandonLiveWorkflows": abandon})


@group.command()
def move(slug: Slug, region: Annotated[str, typer.Argument(metavar="REGION")], reason: Reason) -> None:
    """Change a tenant's home region in this database. It copies no data."""
    _run(slug, lambda _: {"homeRegion": region, "reason": reason})


@group.command()
def quota(
    slug: Slug,
    reason: Reason,
    requests_per_second: Quota = None,
    documents_per_month: Quota = None,
    storage_bytes: Quota = None,
) -> None:
    """Set quotas. Those that you leave out stay as they are."""
    options = {
        "requestsPerSecond": requests_per_second,
        "documentsPerMonth": documents_per_month,
        "storageBytes": storage_bytes,
    }
    given = {name: _number(text) for name, text in options.items() if text is not None}
    _run(slug, lambda standing: {"quotas": standing.quotas.to_json() | given, "reason": reason})


@group.command()
def export(
    slug: Slug,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The zip file to create.")],
    purpose: Annotated[str, typer.Option(help="Why it is needed. It goes into the tenant's ledger.")],
) -> None:
    """Write all of a tenant's records and files, decrypted, with the settings of `serve`."""
    from app.cli.tenant.takeout import export_tenant

    export_tenant(slug, file, purpose)


def _number(text: str) -> object:
    if text == "none":
        return None
    return int(text) if text.isascii() and text.isdigit() and len(text) < 30 else text


def _run(slug: str, change: Callable[[Any], dict[str, Any]] | None) -> None:
    from app.cli.tenant.platform import change_tenant

    say(json.dumps(change_tenant(slug, change)))
