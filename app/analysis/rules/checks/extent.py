"""Saying how far a finding reaches beyond its example, by changing one thing about the example at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

from app.analysis.rules.documents import amounts
from app.analysis.rules.documents.space import Space
from app.analysis.rules.logic import FALSE, Claim, Variable, World, indexes_in
from app.kernel.clock import rfc3339

_SHOWN = 8


def listed(names: Sequence[str]) -> str:
    if len(names) > _SHOWN:
        return f"{', '.join(names[:_SHOWN])} and {len(names) - _SHOWN} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def extent(space: Space, claim: Claim, world: World) -> str:
    """Words to follow "documents", with a space before them. Empty if the claim holds for all."""
    phrases = list(_phrases(space, claim, world))
    return " " + ", ".join(phrases) if phrases else ""


def smallest_amount(space: Space, claim: Claim, world: World) -> Claim:
    """That the amount is the first for which the claim holds, which shows best where a hole begins."""
    gross = space.pricing.gross
    holding = indexes_in(space.logic.values_for(claim, world, gross))
    first = next((n for n in holding if gross.values[n].currency == world[gross].currency), world.index(gross))
    return space.logic.among(gross, 1 << first)


def other_cost_centers(space: Space, claim: Claim, world: World) -> Claim:
    """That a document is on a cost centre which the extent around this world leaves out. False if it leaves none."""
    logic = space.logic
    for variable in (space.coding.shares[0], space.coding.center):
        if variable in logic.variables_of(claim):
            others = variable.everything & ~logic.values_for(claim, world, variable)
            if others:
                return logic.among(variable, others)
    return FALSE


def _phrases(space: Space, claim: Claim, world: World) -> Iterator[str]:
    logic, gross, people = space.logic, space.pricing.gross, space.people
    involved = logic.variables_of(claim)

    def holding(variable: Variable) -> list[Any]:
        mask = logic.values_for(claim, world, variable) if variable in involved else variable.everything
        return [variable.values[index] for index in indexes_in(mask)]

    chosen = set(holding(gross))
    # The example's own range first, then any other, so that one gap does not hide the next.
    alike = (point for point in gross.values if point in chosen)
    starts = [world[gross], *(point for point in alike if point.value is not None and world[gross].value is not None)]
    if spans := dict.fromkeys(filter(None, (amounts.in_words(gross.values, chosen, point) for point in starts))):
        yield " or ".join(spans)
    currencies = list(dict.fromkeys(point.currency or "no currency" for point in gross.values if point in chosen))
    if "currency" in space.words.literals and not {point.currency for point in gross.values if point.currency} <= set(
        currencies
    ):
        yield f"in {listed(currencies)}"
    moment = world[space.setting].moment
    entities = [setting.entity for setting in holding(space.setting) if setting.moment == moment]
    if len(entities) < sum(entity.status == "ACTIVE" for entity in space.roster.entities.values()):
        yield f"in {listed(entities)}"
    for variable in (space.coding.shares[0], space.coding.center):
        if text := _some("cost centre", world[variable], holding(variable), variable):
            yield text
            break
    if people.concerns in involved and (text := _members(space, holding(people.concerns))):
        yield text
    for name, variable in space.fields.items():
        if text := _some(name, world[variable], holding(variable), variable):
            yield text
    if moment != space.now:
        yield f"submitted from {rfc3339(moment)}"


def _some(noun: str, own: Any, holding: list[Any], variable: Variable) -> str | None:
    if len(holding) == len(variable.values):
        return None
    if own is None:
        return f"with no {noun}"
    others = [value for value in variable.values if value is not None and value not in holding]
    held = [value for value in holding if value is not None]
    if not others:
        return None
    invented = any(str(value).startswith("example") for value in held) or (noun == "cost centre" and True in held)
    if invented or len(others) < len(held) > _SHOWN:
        return f"with any {noun} but {listed([_shown(value) for value in others])}"
    return f"with {noun} {listed([_shown(value) for value in held])}"


def _members(space: Space, holding: list[Any]) -> str | None:
    def refs(classes: Sequence[Any]) -> list[str]:
        active = (members for members in classes if space.roster.is_active(members[0], space.now))
        return sorted(member.ref for members in active if members[0].kind == "HUMAN" for member in members)

    some, everyone = refs(holding), refs(space.people.concerns.values)
    if not some:
        return f"of {listed(sorted(member.ref for members in holding for member in members))}"
    others = sorted(set(everyone) - set(some))
    if len(others) < len(some):
        return f"of anyone but {listed(others)}" if len(others) > _SHOWN else None
    return f"of {listed(some)}"


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(value)}]"
    return str(value).lower() if isinstance(value, bool) else str(value)[:200]
