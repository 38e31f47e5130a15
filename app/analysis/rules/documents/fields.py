"""The values to try for each field of a document, and of its lines, that is neither an amount nor a reference."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from app.analysis.rules.documents import samples
from app.analysis.rules.documents.vocabulary import OF_LINE, Vocabulary
from app.kernel.model import try_parse
from app.policy.model.content import Content, Line
from app.policy.model.document_type import PAYMENT_PROPOSAL, DocumentType
from app.policy.model.facts import DOCUMENT_FACTS, LINE_FACTS, Flag, Kind, attribute_facts
from app.policy.rules.attributes import attribute_faults

_TEXTS = ("displayRef", "supplierRef", "supplierName", "projectRef")
_PERIOD = ("periodStart", "periodEnd")
_LINE_TEXTS = ("accountRef", "projectRef", "taxCodeRef", "expenseCategoryRef", "description")
# Coding bars its author from some steps, so these are tried even where no condition mentions them.
_ALWAYS = ("projectRef", "accountRef")


class Fields:
    """Each list of values begins with the plainest. None stands for a field that is left out."""

    def __init__(self, kind: DocumentType, words: Vocabulary, today: date) -> None:
        self._kind, self._words, self._today = kind, words, today
        self._schema = kind.definition.attributes_schema
        # What could not be tried in full, in words.
        self.gaps: list[str] = []
        self.of_document = dict(self._document()) | dict(self._attributes())
        self.of_line = dict(self._line())

    def _document(self) -> Iterator[tuple[str, list[Any]]]:
        required = self._kind.definition.required_fields
        for name, kind in DOCUMENT_FACTS.items():
            # A flag stands in the way of automatic approval.
            bars = name == "flags" and self._words.caps
            if not (name in required or name in _ALWAYS or bars or self._words.mentions(name)):
                continue
            absent = [] if name in required else [None]
            if name in _TEXTS:
                fitting = (v for v in samples.texts(self._literals(name)) if _fits(Content, "legalEntityRef", name, v))
                yield name, [*absent, *fitting]
            elif kind is Kind.DATE:
                # A period's ends limit each other, so each needs the other's days as well.
                literals = self._literals(*(_PERIOD if name in _PERIOD else [name]))
                yield name, [*absent, *samples.days(literals, self._today)]
            elif name == "isCredit":
                yield name, [False if name in required else None, True]
            elif name == "flags":
                yield name, [None, *self._sets(name, [flag.value for flag in Flag])]
            elif name == "payeeAccounts":
                accounts = samples.texts(self._literals(name))
                fitting = (v for v in accounts if _fits(Content, "legalEntityRef", name, [v]))
                yield name, [*absent, *self._sets(name, list(fitting))]

    def _line(self) -> Iterator[tuple[str, list[Any]]]:
        for name in (*_LINE_TEXTS, *(("payeeAccount", "documentId") if self._kind.key == PAYMENT_PROPOSAL else ())):
            if name in _ALWAYS or self._words.mentions(OF_LINE + name):
                is_id = LINE_FACTS[name] is Kind.PRESENCE
                values = [samples.AN_ID] if is_id else samples.texts(self._literals(OF_LINE + name))
                yield name, [None, *(value for value in values if _fits(Line, "amount", name, value))]

    def _attributes(self) -> Iterator[tuple[str, list[Any]]]:
        kinds, required = attribute_facts(self._kind.definition), self._schema.get("required", ())
        properties = self._schema.get("properties", {})
        for name in dict.fromkeys([*required, *properties]):
            fact, schema = f"attributes.{name}", properties.get(name, {})
            tested = fact in kinds and self._words.mentions(fact)
            tried = self._values(fact, kinds[fact], schema) if tested else []
            values = [
                value for value in _distinct([*tried, *samples.suggested_by(schema)]) if self._allows(name, value)
            ]
            listed = isinstance(schema, dict) and ("enum" in schema or "const" in schema)
            free_text = tested and kinds[fact] is Kind.TEXT and not listed
            if (name in required and not values) or (free_text and set(values) <= set(self._literals(fact))):
                self.gaps.append(
                    f"no value could be invented for the attribute {name}. "
                    "Give it `examples` in the type's schema, one of them a value that no condition names"
                )
            yield fact, [*([] if name in required and values else [None]), *(values if tested else values[:1])]

    def _values(self, fact: str, kind: Kind, schema: Any) -> list[Any]:
        literals = self._literals(fact)
        match kind:
            case Kind.NUMBER:
                return samples.numbers(literals, schema)
            case Kind.DATE:
                return samples.days(literals, self._today)
            case Kind.SET:
                items = [*samples.suggested_by(schema["items"]), *samples.texts(literals)]
                alone = {"type": "object", "properties": {"item": schema["items"]}}
                return [[], *self._sets(fact, [i for i in items if not attribute_faults(alone, {"item": i}, "")])]
        return samples.texts(literals) if kind is Kind.TEXT else [False, True]

    def _allows(self, name: str, value: Any) -> bool:
        alone = {"type": "object", "properties": {name: self._schema.get("properties", {}).get(name, {})}}
        return value is not None and not attribute_faults(alone, {name: value}, "")

    def _sets(self, fact: str, items: list[str]) -> list[list[str]]:
        found = samples.sets(items, self._words.tests.get(fact, ()))
        if len(found) == samples.MAXIMUM_SETS:
            self.gaps.append(f"{fact} is tested in so many ways that only {len(found)} combinations were tried")
        return found

    def _literals(self, *facts: str) -> list[Any]:
        return [literal for fact in facts for literal in self._words.literals.get(fact, ())]


def _fits(model: type[Content | Line], required: str, name: str, value: object) -> bool:
    """A condition may name a text that no document can have, such as a reference with a space at its end."""
    return try_parse(model, {required: "1", name: value})[0] is not None


def _distinct(values: list[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())
