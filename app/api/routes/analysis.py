from typing import Annotated

from fastapi import Response
from pydantic import Field

from app.analysis.model import NamedVersion, Scenario, Simulation
from app.analysis.service import trial
from app.api.call import CurrentCall, shaped_like
from app.api.problems import FieldProblem
from app.api.routing import Routes
from app.api.views.templates import FindingView, Sparse, finding_views
from app.compiler.errors import CannotRoute
from app.compiler.model import Plan, RuleResult
from app.db.tx import Tx
from app.kernel.actor import Actor, Scope
from app.kernel.canonical import Json
from app.kernel.model import Model
from app.policy.model.content import Content

routes = Routes("Policy")


class AnalysisBody(Model):
    drafts: Annotated[tuple[NamedVersion, ...], Field(max_length=200)] = ()
    """Versions to lay over the live policy, as if they were published for every legal entity."""


class SimulationBody(AnalysisBody, Scenario):
    content: Annotated[Json, shaped_like(Content)]


class RoutingRefusalView(Sparse):
    code: str
    detail: str
    template_key: str | None = None
    step_key: str | None = None
    template_keys: list[str] | None = None
    """The templates that tie."""
    from_currency: str | None = None
    to_currency: str | None = None
    errors: list[FieldProblem] | None = None


class SimulationView(Sparse):
    plan: Annotated[Json, shaped_like(Plan)] | None = None
    refusal: RoutingRefusalView | None = None
    """What a submission would be answered. There is either this or a plan."""
    rules: list[RuleResult]
    """Every rule that was tried, highest priority first, with why it matched or failed."""


class AnalysisView(Model):
    findings: list[FindingView]


def _simulation_view(simulation: Simulation) -> SimulationView:
    snapshot, refusal = simulation.snapshot, simulation.refusal
    return SimulationView(
        plan=snapshot.model_dump(mode="json", exclude_none=True, include=set(Plan.model_fields)) if snapshot else None,
        refusal=_refusal_view(refusal) if refusal else None,
        rules=list(simulation.rules),
    )


def _refusal_view(refusal: CannotRoute) -> RoutingRefusalView:
    known = {field.alias for field in RoutingRefusalView.model_fields.values()}
    errors = [FieldProblem(pointer=error.pointer, code=error.code, message=error.message) for error in refusal.errors]
    facts = {name: value for name, value in refusal.facts.items() if name in known}
    return RoutingRefusalView(code=refusal.code, detail=refusal.detail, errors=errors or None, **facts)


@routes.query("/policy/simulate", Scope.ADMIN, method="POST", response=SimulationView)
def simulate_document(call: CurrentCall, body: SimulationBody) -> Response:
    """Who would approve this document, and why. Nothing is stored."""

    def query(tx: Tx, actor: Actor) -> SimulationView:
        return _simulation_view(trial.simulation_of(tx, actor, body, body.drafts))

    return call.read(query)


@routes.query("/policy/analysis", Scope.ADMIN, method="POST", response=AnalysisView)
def analyse_policy(call: CurrentCall, body: AnalysisBody) -> Response:
    """Find the documents that the policy would refuse, and its weak spots, with today's people. Nothing is stored."""

    def query(tx: Tx, actor: Actor) -> AnalysisView:
        return AnalysisView(findings=finding_views(trial.findings_of(tx, actor, body.drafts), body.drafts))

    return call.read(query)
