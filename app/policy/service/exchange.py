"""Templates as files, the schema that editors check them by, and the differences between versions."""

import json
from typing import Literal

from app.db.tx import Tx
from app.formats.structured import read_structured, write_yaml
from app.kernel.actor import Actor
from app.kernel.canonical import Json
from app.kernel.refusal import FieldError, Invalid
from app.policy.model.policy import TemplateVersion
from app.policy.model.template import Template
from app.policy.service import current, drafts
from app.policy.store import versions

Format = Literal["json", "yaml"]

# Taken at import: describing the API later adds one field's description to the references that other fields share.
_SHAPE = Template.model_json_schema()


def template_schema() -> Json:
    """The JSON Schema of the template language. It checks shape; what the parts must agree on is checked on saving."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | _SHAPE | {"title": "workflow-template/1"}


def export(actor: Actor, version: TemplateVersion, as_format: Format) -> bytes:
    actor.require(*current.READERS)
    if as_format == "yaml":
        return write_yaml(version.source_json).encode()
    return (json.dumps(version.source_json, ensure_ascii=False, indent=2) + "\n").encode()


def import_draft(tx: Tx, actor: Actor, file: bytes, change_note: str) -> TemplateVersion:
    actor.require(*current.EDITORS)
    definition = read_structured(file)
    if not isinstance(definition, dict):
        message = "A template file holds one object, with fields such as schemaVersion, templateKey and steps."
        raise Invalid(errors=[FieldError("", "wrong-type", message)])
    return drafts.create(tx, actor, definition, change_note, at="")


def baseline(tx: Tx, actor: Actor, version: TemplateVersion, against: int | None) -> TemplateVersion | None:
    """What to compare with: the version named, else the one live for all entities, else the newest live for some."""
    actor.require(*current.READERS)
    if against is None:
        live = current.policy(tx).live.get(version.template_key, {})
        return live.get(None) or max(live.values(), key=lambda each: each.version_no, default=None)
    if (named := versions.find(tx, version.template_key, against)) is None:
        message = f"{version.template_key} has no version {against}. Name one of its versions."
        raise Invalid(errors=[FieldError("/against", "unknown-reference", message)])
    return named
