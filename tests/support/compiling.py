"""The compiler by itself: the test company's directory in memory, a fixed clock, and no database."""

from dataclasses import replace
from datetime import datetime
from uuid import UUID

import pytest

from app.authz.model import Parties
from app.compiler.errors import CannotRoute
from app.compiler.model import Submission
from app.compiler.rules.plan import compile_plan, explain_rules
from app.directory.model.rates import RateTable
from app.directory.model.roster import Roster, Tenant
from app.directory.service.sync import plan_offline
from app.kernel.canonical import canonical, sha256
from app.kernel.ids import new_id
from app.kernel.refusal import Invalid
from app.policy.model.document_type import BUILT_IN, DocumentType, TypeDefinition
from app.policy.model.policy import Policy, TemplateVersion
from app.policy.rules.content import read_content
from app.policy.rules.template_faults import read_template
from tests.support.company import DIRECTORY
from tests.support.policies import document, money

NOW = "2026-12-16T10:00:00Z"
_ID = UUID(int=1)
_PURCHASE = {
    "displayName": "Purchase",
    "attributesSchema": {
        "type": "object",
        "properties": {
            "category": {"type": "string"},
            "months": {"type": "number"},
            "urgent": {"type": "boolean"},
            "neededBy": {"type": "string", "format": "date"},
            "tags": {"type": "array", "items": {"type": "string"}},
            "note": {"type": "string"},
        },
    },
    "routingFacts": ["category", "months", "urgent", "neededBy", "tags"],
}
TYPES = BUILT_IN | {"PURCHASE": DocumentType("PURCHASE", 1, TypeDefinition.model_validate(_PURCHASE))}
_EMPTY = Roster(Tenant(_ID, "acme", "Acme", "https://issuer.example", "ACTIVE", _ID))
_ROSTER = plan_offline(_EMPTY, DIRECTORY, datetime.fromisoformat(NOW)).roster


class Desk:
    """Templates and a directory, ready to route documents."""

    def __init__(self, *definitions, fallbacks=None, now=NOW, **directory):
        self.now = datetime.fromisoformat(now)
        synced = plan_offline(_ROSTER, directory, self.now)
        self.roster, self.rates = synced.roster, [change.after for change in synced.rates]
        self.policy = Policy(TYPES, fallbacks=fallbacks or {}).with_versions(map(self._version, definitions))

    def _version(self, definition):
        key, digest = read_template(definition, TYPES).template_key, sha256(canonical(definition))
        return TemplateVersion(
            new_id(), new_id(), key, 1, "PUBLISHED", definition, digest, "A test.", _ID, self.now, _ID, self.now
        )

    def rates_on(self, day):
        return RateTable(self.rates, day, self.roster.settings.maximum_rate_age_days)

    def submission(self, body, by="erp", coders=(), **changes):
        kind, members = TYPES[body["documentType"]], self.roster.members
        content = read_content(body["content"], kind, self.roster)
        concerns = self.roster.by_employee_ref.get(content.employee_ref, members[by]).membership_id
        parties = Parties(
            frozenset({members[by].membership_id, concerns}), frozenset(members[ref].membership_id for ref in coders)
        )
        clearance = kind.definition.clearance
        usual = Submission(_ID, _ID, _ID, _ID, 1, bytes(32), kind, content, clearance, concerns, parties, self.now, "s")
        return replace(usual, **changes)

    def compiles(self, body, **options):
        return compile_plan(self.policy, self.submission(body, **options), self.roster, self.rates_on)

    def asks(self, body, **options):
        """Who is asked, by step."""
        steps = self.compiles(body, **options).steps
        return {step.key: sorted(task.member_ref for task in step.tasks) for step in steps}

    def refuses(self, body, **options):
        with pytest.raises(CannotRoute) as caught:
            self.compiles(body, **options)
        return caught.value

    def explains(self, body):
        return explain_rules(self.policy, self.submission(body), self.roster, self.rates_on)


def faults_of(definition):
    """The pointer and code of each fault in a template."""
    try:
        read_template(definition, TYPES)
    except Invalid as invalid:
        return sorted((error.pointer, error.code) for error in invalid.errors)
    return []


def when(field, operator, value=None, currency=None):
    parts = {"field": field, "operator": operator, "value": value, "currency": currency}
    return {name: part for name, part in parts.items() if part is not None}


def rate(pair, value, day=NOW[:10]):
    source, target = pair.split("/")
    return {"date": day, "from": source, "to": target, "rate": value}


def grant(ref, amount, **more):
    return {"ref": more.pop("name", ref), "memberRef": ref, "maximumAmount": money(amount), **more}


def line(amount, center=None, **more):
    return {"amount": amount, **({"costCenterRef": center} if center else {}), **more}


def reviewers(count, group):
    refs = [f"{group}-{number:03}" for number in range(count)]
    return [{"ref": ref, "subject": ref, "displayName": ref, "roles": ["reviewer"], "groups": [group]} for ref in refs]


def purchase(amount=None, **content):
    return document("PURCHASE", amount, **content)
