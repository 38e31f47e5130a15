"""`attestary tenant show`, `suspend`, `resume`, `close`, `move` and `quota`."""

import json
from collections.abc import Callable
from typing import Annotated, Any

import typer

from app.cli.terminal import say

Slug = Annotated[str, typer.Argument(metavar="SLUG")]
Reason = Annotated[str, typer.Option(help="Why. It goes into the tenant's audit ledger.")]
Quota = Annotated[str | None, typer.Option(metavar="N|none")]


def add_to(group: typer.Typer) -> None:
    for command in (show, suspend, resume, close, move, quota):
        group.command()(command)


def show(slug: Slug) -> None:
    """Print a tenant's status, home region, quotas and usage."""
    _run(slug, None)


def suspend(slug: Slug, reason: Reason) -> None:
    """Refuse every member, and hold the tenant's timers, until it is resumed."""
    _run(slug, lambda _: {"status": "SUSPENDED", "reason": reason})


def resume(slug: Slug, reason: Reason) -> None:
    """End a suspension."""
    _run(slug, lambda _: {"status": "ACTIVE", "reason": reason})


def close(
    slug: Slug,
    reason: Reason,
    abandon: Annotated[
        bool, typer.Option("--abandon-live-workflows", help="Although documents still wait for approval.")
    ] = False,
) -> None:
    """Close a tenant for good. Nothing is deleted, and its auditors and records managers keep their access."""
    _run(slug, lambda _: {"status": "CLOSED", "reason": reason, "abandonLiveWorkflows": abandon})


def move(slug: Slug, region: Annotated[str, typer.Argument(metavar="REGION")], reason: Reason) -> None:
    """Change a tenant's home region in this database. It copies no data."""
    _run(slug, lambda _: {"homeRegion": region, "reason": reason})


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


def _number(text: str) -> object:
    if text == "none":
        return None
    return int(text) if text.isascii() and text.isdigit() and len(text) < 30 else text


def _run(slug: str, change: Callable[[Any], dict[str, Any]] | None) -> None:
    from app.cli.tenants import change_tenant

    say(json.dumps(change_tenant(slug, change)))
