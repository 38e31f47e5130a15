"""Reading the next definition of a document type, with every fault at once."""

from collections.abc import Iterator, Mapping, Sequence

from app.kernel.canonical import Json
from app.kernel.model import suggestion, try_parse
from app.kernel.refusal import FieldError, Invalid
from app.policy.model.content import CONTENT_FIELDS
from app.policy.model.document_type import BUILT_IN, DocumentType, TypeDefinition
from app.policy.model.facts import attribute_kind
from app.policy.model.policy import Policy, TemplateVersion
from app.policy.rules.attributes import schema_faults
from app.policy.rules.template_faults import read_template

# Where a document stands until it sets out on its downstream path.
_BEFORE_THE_PATH = "NOT_STARTED"


def read_type(raw: Json, key: str, policy: Policy) -> TypeDefinition:
    _, errors = try_parse(TypeDefinition, raw)
    broken = {error.pointer.split("/")[1].replace("~1", "/").replace("~0", "~") for error in errors}
    # The sound fields are checked by themselves, so that a field of the wrong form hides no other fault.
    sound = {"displayName": key} | {name: value for name, value in raw.items() if name not in broken}
    definition = TypeDefinition.model_validate(sound)
    checks = (
        ({"attributesSchema"}, iter(schema_faults(definition.attributes_schema, "/attributesSchema"))),
        ({"attributesSchema", "routingFacts"}, _routing_fact_faults(definition)),
        ({"attributesSchema", "routingFacts"}, _broken_templates(definition, key, policy)),
        ({"requiredFields"}, _required_field_faults(definition, key)),
        ({"sensitivity", "clearance"}, _restriction_faults(definition, policy.types.get(key))),
        ({"downstreamStates"}, _downstream_faults(definition, key)),
    )
    errors += [error for fields, faults in checks if not fields & broken for error in faults]
    if errors:
        raise Invalid("The document type has faults. Correct each of them and send it again.", errors=errors)
    return definition


def _repeats(names: Sequence[str], at: str) -> Iterator[FieldError]:
    for index, name in enumerate(names):
        if name in names[:index]:
            yield FieldError(f"{at}/{index}", "duplicate", f"{name!r} is listed twice. List it once.")


def _routing_fact_faults(definition: TypeDefinition) -> Iterator[FieldError]:
    yield from _repeats(definition.routing_facts, "/routingFacts")
    properties = definition.attributes_schema.get("properties")
    declared = properties if isinstance(properties, dict) else {}
    for index, name in enumerate(definition.routing_facts):
        if name not in declared:
            message = f"The schema has no property {name!r}. Add it to its properties.{suggestion(name, declared)}"
            yield FieldError(f"/routingFacts/{index}", "unknown-attribute", message)
        elif attribute_kind(definition, name) is None:
            message = f"Give {name!r} one type: string, integer, number, boolean, or array with items of type string."
            yield FieldError(f"/routingFacts/{index}", "untyped-attribute", message)


def _required_field_faults(definition: TypeDefinition, key: str) -> Iterator[FieldError]:
    required = definition.required_fields
    yield from _repeats(required, "/requiredFields")
    for index, name in enumerate(required):
        if name not in CONTENT_FIELDS:
            message = f"Content has no field {name!r}. Require an attribute in the schema instead."
            yield FieldError(f"/requiredFields/{index}", "unknown-field", message + suggestion(name, CONTENT_FIELDS))
    needed = BUILT_IN[key].definition.required_fields if key in BUILT_IN else ()
    if lost := [name for name in needed if name not in required]:
        yield FieldError("/requiredFields", "built-in", f"{key} always needs {', '.join(lost)}. Keep them in the list.")


def _restriction_faults(definition: TypeDefinition, current: DocumentType | None) -> Iterator[FieldError]:
    if definition.sensitivity == "RESTRICTED" and definition.clearance is None:
        yield FieldError("/clearance", "required", "A RESTRICTED type names the clearance that its readers need.")
    if definition.sensitivity != "RESTRICTED" and definition.clearance is not None:
        yield FieldError("/clearance", "unexpected-field", "Only a RESTRICTED type takes a clearance.")
    if current is None:
        return
    # A document keeps the protection it was created with, so a change would leave one type with two.
    for name in ("sensitivity", "clearance"):
        if (kept := getattr(current.definition, name)) != getattr(definition, name):
            message = f"The {name} of {current.key} stays {kept or 'unset'}. For another, define a new type."
            yield FieldError(f"/{name}", "immutable", message)


def _downstream_faults(definition: TypeDefinition, key: str) -> Iterator[FieldError]:
    states = definition.downstream_states
    yield from _repeats(states, "/downstreamStates")
    if _BEFORE_THE_PATH in states:
        message = f"Every document begins as {_BEFORE_THE_PATH}. List only the states that follow."
        yield FieldError(f"/downstreamStates/{states.index(_BEFORE_THE_PATH)}", "reserved", message)
    if key in BUILT_IN and states != (fixed := BUILT_IN[key].definition.downstream_states):
        yield FieldError("/downstreamStates", "built-in", f"The path of {key} is fixed. List {', '.join(fixed)}.")


def _broken_templates(definition: TypeDefinition, key: str, policy: Policy) -> Iterator[FieldError]:
    types = {**policy.types, key: DocumentType(key, 0, definition)}
    for version in policy.versions:
        if key in version.definition.document_types:
            known = _faults_of(version, policy.types)
            for fault in (fault for fault in _faults_of(version, types) if fault not in known):
                yield FieldError(
                    "/routingFacts",
                    "breaks-live-template",
                    f"Version {version.version_no} of {version.template_key} is live, and would break at "
                    f"{fault.pointer}: {fault.message} Keep the fact as it is, or change that template first.",
                )


def _faults_of(version: TemplateVersion, types: Mapping[str, DocumentType]) -> Sequence[FieldError]:
    try:
        read_template(version.source_json, types)
    except Invalid as invalid:
        return invalid.errors
    return ()
