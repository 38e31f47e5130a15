"""Reading the settings for one command, and refusing all that is wrong with them at once."""

import difflib
import os
from collections.abc import Callable, Iterator
from typing import Any

import structlog
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from app.db.roles import DatabaseRole
from app.wiring import DEV_ISSUER, deliveries
from app.wiring.database import connection_faults, login_faults
from app.wiring.errors import CannotRun
from app.wiring.evidence import archive_faults
from app.wiring.files import storage_faults, storage_named
from app.wiring.keys import master_key_faults
from app.wiring.retention import eraser_faults
from app.wiring.settings import MAKE_A_SECRET_KEY, PREFIX, Settings, variable

log = structlog.get_logger()

Check = Callable[[Settings], Iterator[str]]

# The tests' own, and those that Kubernetes makes for a service.
_FOREIGN = ("test_", "service_", "port")

_IF_MISSING = {
    "database_url": "Set it to postgresql://login:password@host:5432/database.",
    "issuers": 'Name who signs access tokens, such as [{"issuer": "https://id.example", "audience": "attestary"}].',
    "secret_key": f"Give every replica the same one. {MAKE_A_SECRET_KEY}",
    "master_keys": f"Give every process the same, and keep a copy apart from the backups. {MAKE_A_SECRET_KEY}",
    "backup_keys": f"Keep a copy apart from the backups, which nothing else opens. {MAKE_A_SECRET_KEY}",
    "drill_database_url": "Give a login with CREATEDB on a server that has room for a copy of the database.",
    "scanner": "Give clamd's address, such as tcp://clamd:3310, or set it to none to take files unscanned.",
    "files_origin": "Give files a host name of their own that leads to this API, such as https://acme-files.example.",
}


def for_serve() -> Settings:
    required = ("database_url", "issuers", "secret_key", "master_keys", "scanner", "files_origin")
    return _read(required, _no_dev_issuer, storage_named, storage_faults, _login_of(DatabaseRole.APP))


def for_worker() -> Settings:
    required = ("database_url", "master_keys", "scanner")
    checks = (_no_dev_issuer, storage_named, storage_faults, archive_faults, deliveries.links_have_a_target)
    return _read(required, *checks, eraser_faults, _login_of(DatabaseRole.WORKER))


def for_keys(*, storage: bool = False) -> Settings:
    checks = (storage_named, storage_faults) if storage else ()
    return _read(("database_url", "master_keys"), *checks, _login_of(DatabaseRole.ERASER))


def for_tenant_export() -> Settings:
    return _read(("database_url", "master_keys"), storage_named, storage_faults, _login_of(DatabaseRole.APP))


def for_audit() -> Settings:
    """It only reads, so any of the logins will do."""
    return _read(("database_url", "master_keys"), storage_named, storage_faults, archive_faults, _reachable)


def for_backup() -> Settings:
    return _read(("database_url", "backup_keys"), storage_named, storage_faults, _reachable)


def for_reading_a_backup() -> Settings:
    return _read(("backup_keys",))


def for_drill() -> Settings:
    required = ("database_url", "drill_database_url", "backup_keys", "master_keys")
    return _read(
        required, lambda given: login_faults(given.database, DatabaseRole.OPERATOR) if given.database_url else iter(())
    )


def for_restore() -> Settings:
    required = ("database_url", "backup_keys", "master_keys")
    return _read(required, storage_named, storage_faults, archive_faults, _reachable)


def for_recovery(*, storage: bool = False) -> Settings:
    checks = (storage_named, storage_faults, archive_faults) if storage else ()
    return _read(("database_url", "master_keys"), *checks, _login_of(DatabaseRole.WORKER))


def for_tenant_creation() -> Settings:
    return _read(("database_url", "issuers", "master_keys"), _no_dev_issuer, _login_of(DatabaseRole.APP))


def for_tenant_change() -> Settings:
    return _read(("database_url", "master_keys"), _login_of(DatabaseRole.APP))


def for_migration() -> Settings:
    return _read(("database_url",), _reachable)


def for_doctor() -> Settings:
    """Only their form. What they name is for the probes to try."""
    return _read((), _no_dev_issuer)


def for_development() -> Settings:
    return _read((), storage_faults, archive_faults, _reachable)


def warn_of_misspellings() -> None:
    """Not refused: Kubernetes gives every pod ATTESTARY_PORT and the like once a service has that name."""
    for name in sorted(os.environ):
        field = name.removeprefix(PREFIX).lower()
        unknown = name.startswith(PREFIX) and field not in Settings.model_fields and not field.startswith(_FOREIGN)
        if unknown and (near := difflib.get_close_matches(field, Settings.model_fields, n=1, cutoff=0.75)):
            log.warning("unknown_setting", name=name, did_you_mean=variable(near[0]))


def _read(required: tuple[str, ...], *checks: Check) -> Settings:
    faults: list[str] = []
    unreadable: dict[str, Any] = {}
    try:
        settings = Settings()
    except ValidationError as error:
        found = error.errors(include_url=False, include_input=False)
        faults += map(_in_words, found)
        # Again without those, so that one mistake hides no other.
        unreadable = {str(each["loc"][0]): Settings.model_fields[str(each["loc"][0])].default for each in found}
        settings = Settings(**unreadable)
    missing = (field for field in required if field not in unreadable and not getattr(settings, field))
    faults += (f"{variable(field)} is not set. {_IF_MISSING[field]}" for field in missing)
    if "issuers" not in unreadable:
        faults += _issuer_faults(settings)
    for check in (_kafka_faults, deliveries.faults, *checks):
        faults += check(settings)
    if faults:
        raise CannotRun(*faults)
    return settings


def _in_words(error: ErrorDetails) -> str:
    field, *within = error["loc"]
    place = variable(str(field)) + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in within)
    rule = {"missing": "is required", "extra_forbidden": "is not a known key. Check its spelling"}.get(error["type"])
    rule = rule or error["msg"].removeprefix("Value error, ").replace("Input should", "must", 1)
    return f"{place}{' ' if rule[0].islower() else ': '}{rule}{'' if rule.endswith(MAKE_A_SECRET_KEY) else '.'}"


def _issuer_faults(settings: Settings) -> Iterator[str]:
    names = [issuer.issuer for issuer in settings.issuers]
    for name in sorted({name for name in names if names.count(name) > 1}):
        yield f"ATTESTARY_ISSUERS lists {name} twice. Give one entry a list of audiences."
    for issuer in settings.issuers:
        if issuer.issuer == DEV_ISSUER:
            yield (
                f"ATTESTARY_ISSUERS lists the development issuer {DEV_ISSUER}, which signs in anyone as anyone. "
                "Remove it: only `attestary dev` trusts it, and adds it by itself."
            )
        elif issuer.is_urn and issuer.jwks_uri is None:
            yield f"ATTESTARY_ISSUERS lists {issuer.issuer}, which is not a URL. Give it a jwksUri."
    clients = [issuer.client.name for issuer in settings.issuers if issuer.client]
    if len(set(clients)) < len(clients):
        yield "ATTESTARY_ISSUERS has several clients, so each needs a name of its own."
    if settings.platform_issuer not in (None, DEV_ISSUER, *names):
        yield "ATTESTARY_PLATFORM_ISSUER is not among ATTESTARY_ISSUERS. Copy one entry's issuer exactly."


def _no_dev_issuer(settings: Settings) -> Iterator[str]:
    if settings.platform_issuer == DEV_ISSUER:
        yield "ATTESTARY_PLATFORM_ISSUER is the development issuer. Name one of your own."


def _kafka_faults(settings: Settings) -> Iterator[str]:
    try:
        kafka = settings.kafka()
    except ValueError as error:
        yield str(error)
        return
    # Someone who sets these expects events on Kafka, and would get none.
    stray = [
        variable(name)
        for name, field in Settings.model_fields.items()
        if name.startswith(("kafka_security", "kafka_sasl", "kafka_ssl")) and getattr(settings, name) != field.default
    ]
    if kafka is None and stray:
        yield f"ATTESTARY_KAFKA_BOOTSTRAP_SERVERS is not set. Set it, or unset {', '.join(stray)}."


def _reachable(settings: Settings) -> Iterator[str]:
    if settings.database_url:
        yield from connection_faults(settings.database)


def _login_of(role: DatabaseRole) -> Check:
    def check(settings: Settings) -> Iterator[str]:
        if faults := list(login_faults(settings.database, role) if settings.database_url else ()):
            yield from faults
        elif settings.database_url and settings.master_keys:
            yield from master_key_faults(settings)

    return check
