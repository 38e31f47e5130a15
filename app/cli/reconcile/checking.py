"""`attestary reconcile`: choosing tenants and checks, and printing each finding as it is found."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from uuid import UUID

import psycopg

from app.cli.development import settings_of_development
from app.cli.slugs import SEES_NO_TENANT, every, named
from app.cli.terminal import say
from app.db.database import Database
from app.db.keyring import CannotDecrypt
from app.kernel.refusal import Refusal, Unavailable, cause_of
from app.operations.reconcile.checks import CHECKS
from app.operations.reconcile.model import Check, Finding, Subject
from app.wiring import checks, files
from app.wiring.build import open_database
from app.wiring.database import connect
from app.wiring.errors import CannotRun
from app.wiring.logs import configure_logging

_STATUS = {"CLEAN": 0, "FINDINGS": 1, "INCOMPLETE": 2}
_SEES_ALL = "select pg_has_role('attestary_operator', 'usage') or pg_has_role('attestary_worker', 'usage')"


def reconcile_tenants(
    slugs: list[str], only: list[str], skipped: list[str], data_dir: Path | None, *, grace: bool, as_json: bool
) -> int:
    """The exit status."""
    chosen = _checks(only, skipped)
    settings = settings_of_development(data_dir) if data_dir else checks.for_audit()
    configure_logging(settings.model_copy(update={"log_level": "error"}))
    with closing(open_database(settings)) as db:
        found = _tenants(db, settings.database, slugs)
        subjects = [Subject(db, tenant_id, slug, files.place(settings)) for slug, tenant_id in found.items()]
        report = (_Json if as_json else _Table)(chosen, len(subjects))
        for subject, check, outcome in _outcomes(subjects, chosen, grace):
            report.add(subject.slug, check, outcome)
    report.close()
    return _STATUS[report.status]


def _outcomes(
    subjects: list[Subject], chosen: list[Check], grace: bool
) -> Iterator[tuple[Subject, Check, Finding | str]]:
    """A finding, or why the check could not be finished."""
    gone = False
    for subject in subjects:
        for check in chosen:
            try:
                if gone:
                    # Or each of the remaining checks would wait out the pool's timeout.
                    raise Unavailable
                for finding in check.findings(subject, grace=grace):
                    yield subject, check, finding
            except Exception as error:
                gone = type(error) is Unavailable and not isinstance(error.__cause__, psycopg.errors.QueryCanceled)
                yield subject, check, str(error) if isinstance(error, CannotDecrypt) else cause_of(error)


def _checks(only: list[str], skipped: list[str]) -> list[Check]:
    if unknown := [name for name in only + skipped if name not in CHECKS]:
        raise CannotRun(f"There is no check {unknown[0]}. The checks are: {', '.join(CHECKS)}.")
    if chosen := [check for name, check in CHECKS.items() if name in (only or CHECKS) and name not in skipped]:
        return chosen
    raise CannotRun("--skip leaves no check to run.")


def _tenants(db: Database, url: str, slugs: list[str]) -> dict[str, UUID]:
    try:
        if slugs:
            return named(db, slugs)
        found = every(db)
        # A new deployment is clean. One whose tenants this login cannot see is not known to be.
        with connect(url) as connection:
            if found or connection.execute(_SEES_ALL).fetchone() == (True,):
                return found
    except (Refusal, psycopg.Error) as error:
        advice = "Check with `attestary doctor` that the database is up and migrated, and admits this login."
        raise CannotRun(f"The tenants could not be read ({cause_of(error)}). {advice}") from None
    raise CannotRun(SEES_NO_TENANT)


class _Report(ABC):
    """It keeps counts and no findings, so a million take no more memory than one."""

    def __init__(self, chosen: list[Check], tenant_count: int) -> None:
        self.counts = Counter(dict.fromkeys((check.name for check in chosen), 0))
        self.unchecked: list[dict[str, str]] = []
        self.tenant_count = tenant_count

    @property
    def status(self) -> str:
        return "INCOMPLETE" if self.unchecked else "FINDINGS" if self.counts.total() else "CLEAN"

    def add(self, slug: str, check: Check, outcome: Finding | str) -> None:
        if isinstance(outcome, str):
            self.unchecked.append({"tenant": slug, "check": check.name, "cause": outcome})
        else:
            self.show(slug, check, outcome)
            self.counts[check.name] += 1

    @abstractmethod
    def show(self, slug: str, check: Check, finding: Finding) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


class _Table(_Report):
    def show(self, slug: str, check: Check, finding: Finding) -> None:
        details = (
            f"{name}={','.join(value) if isinstance(value, list) else value}" for name, value in finding.details.items()
        )
        say(f"{slug}  {check.name}  {check.about} {finding.id}  {' '.join(details)}")
        say(f"    -> {finding.remedy}")

    def close(self) -> None:
        for each in self.unchecked:
            say("{tenant}  {check}  NOT CHECKED: {cause}".format(**each))
        if self.status != "CLEAN":
            say()
        failures = Counter(each["check"] for each in self.unchecked)
        say(f"{'CHECK':<24} {'FINDINGS':>8} {'TENANTS NOT CHECKED':>20}")
        for name, count in self.counts.items():
            say(f"{name:<24} {count:>8} {failures[name]:>20}")
        say(f"{self.status}. Tenants: {self.tenant_count}. Findings: {self.counts.total()}.")


class _Json(_Report):
    def __init__(self, chosen: list[Check], tenant_count: int) -> None:
        super().__init__(chosen, tenant_count)
        say('{"findings": [')

    def show(self, slug: str, check: Check, finding: Finding) -> None:
        item = {"tenant": slug, "check": check.name, "about": check.about, "id": finding.id}
        told = json.dumps(item | {"details": finding.details, "remedy": finding.remedy}, default=str)
        say(("," if self.counts.total() else " ") + told)

    def close(self) -> None:
        rest = {"counts": self.counts, "unchecked": self.unchecked, "tenants": self.tenant_count, "status": self.status}
        say("], " + json.dumps(rest).removeprefix("{"))
