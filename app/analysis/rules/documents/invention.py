"""Writing out the document that a world stands for. Nothing in it comes from a real document."""

from decimal import ROUND_DOWN, Decimal
from typing import Any

from app.analysis.model import Scenario
from app.analysis.rules.documents.amounts import Point, side_of
from app.analysis.rules.documents.space import Space
from app.analysis.rules.logic import FALSE, Claim, Variable, World
from app.kernel.canonical import Json
from app.kernel.money import Total
from app.policy.model.content import Content
from app.policy.rules.attributes import attribute_faults
from app.policy.rules.facts import routing_amount

_ATTRIBUTE = "attributes."


def scenario_of(space: Space, world: World) -> Scenario:
    people, setting = space.people, world[space.setting]
    return Scenario(
        document_type=space.kind.key,
        content=_content(space, world),
        submitter_ref=(world[people.submitter] or world[people.concerns])[0].ref,
        at=None if setting.moment == space.now else setting.moment,
        flags=world[space.fields["flags"]] if "flags" in space.fields else None,
    )


def flaw_in(space: Space, world: World) -> Claim:
    """A combination of values in this world that no document can have, or FALSE.

    Sums and a schema's rules across attributes are too loose to state beforehand, so they are checked afterwards.
    """
    content = _content(space, world)
    if attribute_faults(space.kind.definition.attributes_schema, content.get("attributes", {}), ""):
        return space.logic.exactly(world, (v for name, v in space.fields.items() if name.startswith(_ATTRIBUTE)))
    if space.pricing.sums_lines and "lines" in content:
        return _wrong_sum(space, world, routing_amount(space.kind, Content.model_validate(content)))
    return FALSE


def _wrong_sum(space: Space, world: World, actual: tuple[Total, ...]) -> Claim:
    """Where a proposal's lines come to more than its amount, so do larger lines. Where to less, so do smaller ones."""
    logic, pricing, coding = space.logic, space.pricing, space.coding
    meant, exchange = world[pricing.gross].total, pricing.exchange
    sides = [(any(part.value for part in actual), any(part.value for part in meant))]
    rated = ((side_of(actual, limit, exchange), side_of(meant, limit, exchange)) for limit in pricing.limits)
    differences = (one - other for one, other in (*sides, *rated) if one is not None and other is not None)
    excess = next(filter(None, differences), 0)
    if not excess:
        return FALSE

    def beyond(variable: Variable, direction: int) -> Claim:
        own = world[variable]
        return logic.where(variable, lambda p: p.currency == own.currency and (p.value - own.value) * direction >= 0)

    used = [line for line in coding.lines if world[line.present]]
    counted = logic.exactly(world, (line.present for line in (used if excess > 0 else coding.lines)))
    return logic.both(
        counted, beyond(pricing.gross, -excess), *(beyond(line.money, excess) for line in used if line.money)
    )


def _content(space: Space, world: World) -> Json:
    gross: Point = world[space.pricing.gross]
    values = {name: world[variable] for name, variable in space.fields.items() if name != "flags"}
    attributes = _given({n.removeprefix(_ATTRIBUTE): values.pop(n) for n in list(values) if n.startswith(_ATTRIBUTE)})
    employee = world[space.people.concerns][0].employee_ref if world[space.people.names_employee] else None
    return _given(
        {
            "legalEntityRef": world[space.setting].entity,
            **values,
            "employeeRef": employee,
            "costCenterRef": space.coding.center_in(world),
            "grossAmount": gross.text,
            "currency": gross.currency,
            **{name: world[variable].text for name, variable in space.pricing.others.items()},
            "lines": _lines(space, world, gross) or None,
            "attributes": attributes if attributes or "attributes" in space.kind.definition.required_fields else None,
        }
    )


def _lines(space: Space, world: World, gross: Point) -> list[Json]:
    slots = [line for line in space.coding.lines if world[line.present]]
    usual = gross.currency or space.roster.entities[world[space.setting].entity].currency
    points = [world[line.money] if line.money else Point(usual) for line in slots]
    if slots and not space.pricing.tests_line_amounts:
        # The lines in the document's currency make up its amount.
        own = [index for index, point in enumerate(points) if point.currency == usual]
        total = gross.value or Decimal("0.00")
        part = (total / max(len(own), 1)).quantize(Decimal("0.01"), ROUND_DOWN)
        parts = dict.fromkeys(own, part) | dict.fromkeys(own[:1], total - part * (len(own) - 1))
        points = [Point(point.currency, parts.get(index, Decimal("0.00"))) for index, point in enumerate(points)]
    return [
        _given(
            {
                "amount": point.text,
                "currency": None if point.currency == gross.currency else point.currency,
                "costCenterRef": space.coding.share_in(world, index),
                **{name: world[variable] for name, variable in line.fields.items()},
            }
        )
        for index, (line, point) in enumerate(zip(slots, points, strict=True))
    ]


def _given(values: dict[str, Any]) -> Json:
    return {name: value for name, value in values.items() if value is not None}
