"""Trying the live policy or one version: a simulation, and what analysis finds."""

import re
from contextlib import suppress
from datetime import date
from typing import Any

from starlette.responses import Response

from app.analysis.model import NamedVersion, Scenario
from app.analysis.service import trial
from app.db.tx import Tx
from app.directory.rules.days import start_of
from app.formats.errors import EmptyFile, UnreadableFile
from app.formats.structured import read_structured, write_yaml
from app.kernel.actor import Actor
from app.kernel.canonical import Json
from app.kernel.model import YEARS, parse
from app.kernel.refusal import FieldError, Invalid
from app.policy.model.policy import TemplateVersion
from app.policy.service import current as policies
from app.web import formats
from app.web.language import _
from app.web.page import Page
from app.web.pages.policy.common import VERSION, about, find_version, show
from app.web.routing import Pages

pages = Pages(roles=policies.EDITORS)

# The content that has fields of its own. The rest is written as YAML.
_ASKED = ("legalEntityRef", "grossAmount", "currency", "costCenterRef", "supplierRef", "employeeRef")


@pages.get("/policy/findings")
def analyse_policy(page: Page) -> Response:
    return show(page, "policy/findings.html", lambda tx, actor: {"findings": trial.findings_of(tx, actor, ())})


@pages.get("/policy/simulate")
def simulator(page: Page) -> Response:
    return _simulate(page, None, None)


@pages.get(f"{VERSION}/simulate")
def version_simulator(page: Page, key: str, number: str) -> Response:
    return _simulate(page, key, number)


@pages.post("/policy/simulate", again=simulator)
def simulate_document(page: Page) -> Response:
    return _simulate(page, None, None)


@pages.post(f"{VERSION}/simulate", again=version_simulator)
def simulate_with_version(page: Page, key: str, number: str) -> Response:
    return _simulate(page, key, number)


def _simulate(page: Page, key: str | None, number: str | None) -> Response:
    def query(tx: Tx, actor: Actor) -> dict[str, Any]:
        actor.require(*policies.EDITORS)
        version = find_version(tx, actor, key, number) if key and number else None
        scenario = None if page.refusal else _typed(page, tx) if page.form.fields else _example(page)
        return (about(actor, version) if version else {"version": None}) | {
            "simulation": scenario and trial.simulation_of(tx, actor, scenario, _laid_over(version)),
            "given": _fields(scenario) if scenario else _usual(page, version),
        }

    return show(page, "policy/simulate.html", query)


def _laid_over(version: TemplateVersion | None) -> list[NamedVersion]:
    return [NamedVersion(template_key=version.template_key, version_no=version.version_no)] if version else []


def _example(page: Page) -> Scenario | None:
    """A finding's link carries its counterexample, which is an invented document."""
    text = page.query.get("example")
    return parse(Scenario, _mapping(text, "/example")) if text else None


def _typed(page: Page, tx: Tx) -> Scenario:
    form = page.form
    asked = {name: form.get(f"content.{name}") for name in _ASKED} | {"grossAmount": form.number("content.grossAmount")}
    if not asked["grossAmount"]:
        del asked["currency"]
    content = _mapping(form.get("more"), "/more") | {name: value for name, value in asked.items() if value}
    if kind := policies.policy(tx).types.get(form.get("documentType")):
        # What every document of the type has and few rules ask about need not be typed.
        today = tx.now.date().isoformat()
        invented = {"displayRef": "example", "supplierRef": "example", "periodStart": today, "periodEnd": today}
        content = {name: value for name, value in invented.items() if name in kind.definition.required_fields} | content
    at = form.get("at")
    if re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", at) and int(at[:4]) in YEARS:
        with suppress(ValueError):
            at = start_of(date.fromisoformat(at), str(formats.zone.get())).isoformat()
    named = {name: form.get(name) for name in ("documentType", "submitterRef")}
    return parse(Scenario, named | {"content": content, "at": at or None, "flags": form.all("flags[]")})


def _mapping(text: str, at: str) -> Json:
    try:
        read = read_structured(text.encode()) if text else {}
    except (EmptyFile, UnreadableFile) as unreadable:
        raise Invalid(errors=[FieldError(at, "unreadable-text", unreadable.detail)]) from None
    if not isinstance(read, dict):
        raise Invalid(errors=[FieldError(at, "not-fields", _("Write one field to a line, such as projectRef: P-18."))])
    return read


def _fields(scenario: Scenario) -> Json:
    rest = {name: value for name, value in scenario.content.items() if name not in _ASKED}
    return scenario.to_json() | {"more": write_yaml(rest) if rest else ""}


def _usual(page: Page, version: TemplateVersion | None) -> Json:
    entity = next((each for each in page.roster.entities.values() if each.status == "ACTIVE"), None)
    return {
        "documentType": version.definition.document_types[0] if version else "",
        "submitterRef": page.actor.ref,
        "content": {"legalEntityRef": entity.ref, "currency": entity.currency} if entity else {},
    }
