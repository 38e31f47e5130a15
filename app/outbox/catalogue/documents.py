"""The catalogue as it is published."""

from importlib.metadata import version

from app.kernel.canonical import Json
from app.outbox.catalogue.types import COUNT, EVENT_TYPES, ID, INSTANT, TEXT, EventType, holding, one_of

_PAGE = """\
# Event types

<!-- Generated from app/outbox/catalogue/types.py by `make openapi`. -->

Every event has [the envelope](events.md#the-envelope), and the members listed here; `?` marks one that may be absent.
Each type has a JSON Schema in [openapi/events](../../openapi/events), and [asyncapi.json](../../openapi/asyncapi.json)
describes the topic.

| Type, after `attestation.` | Version | When | Members |
|---|---|---|---|
{rows}
"""


def file_name(kind: EventType) -> str:
    return f"{kind.name.removeprefix('attestation.')}.v{kind.version}.json"


def schema(kind: EventType) -> Json:
    envelope = holding(
        {"position": COUNT | {"description": "In the tenant's feed. Only the feed's items have it."}},
        eventId=ID,
        eventType={"type": "string", "const": kind.name},
        eventVersion={"type": "integer", "const": kind.version},
        occurredAt=INSTANT,
        tenantId=ID,
        aggregate=holding(type=one_of("WORKFLOW"), id=ID, version=COUNT, eventSequence=COUNT),
        document=holding(id=ID, versionId=ID, type=TEXT, externalSystem=TEXT, externalRef=TEXT, eventSequence=COUNT),
        correlationId=TEXT,
        streamEpoch=COUNT,
    )
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": kind.name,
        "description": f"{kind.summary}.",
        "type": "object",
        "properties": envelope["properties"] | kind.members["properties"],
        "required": envelope["required"] + kind.members["required"],
    }


def asyncapi() -> Json:
    keys = {file_name(kind).removesuffix(".json"): kind for kind in EVENT_TYPES}
    headers = holding(
        ce_specversion={"type": "string", "const": "1.0"},
        ce_id=ID,
        ce_type=TEXT,
        ce_source=TEXT,
        ce_subject=ID,
        ce_time=INSTANT,
        traceparent=TEXT,
    )
    messages = {
        key: {
            "name": kind.name,
            "summary": f"{kind.summary}.",
            "headers": {"$ref": "#/components/schemas/CloudEventsHeaders"},
            "payload": {"$ref": f"./events/{file_name(kind)}"},
            "correlationId": {"location": "$message.payload#/correlationId"},
            "bindings": {"kafka": {"key": ID | {"description": "The document's id."}}},
        }
        for key, kind in keys.items()
    }
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "Attestary events",
            "version": version("attestary"),
            "description": "At least once, in order for each document. The feed and webhooks carry the same bodies.",
        },
        "defaultContentType": "application/json",
        "channels": {"events": {"address": "attestation.events.v1", "messages": messages}},
        "operations": {
            "publish": {
                "action": "send",
                "channel": {"$ref": "#/channels/events"},
                "messages": [{"$ref": f"#/channels/events/messages/{key}"} for key in keys],
            }
        },
        "components": {"schemas": {"CloudEventsHeaders": headers}},
    }


def page() -> str:
    rows = (
        f"| `{kind.name.removeprefix('attestation.')}` | {kind.version} | {kind.summary} | {_listed(kind.members)} |"
        for kind in EVENT_TYPES
    )
    return _PAGE.format(rows="\n".join(rows))


def _listed(holder: Json) -> str:
    def member(name: str, shape: Json) -> str:
        inner = _listed(shape) if "properties" in shape else " or ".join(shape.get("x-known-values", ()))
        return f"`{name}`{'' if name in holder['required'] else '?'}{f' ({inner})' if inner else ''}"

    return ", ".join(member(name, shape) for name, shape in holder["properties"].items())
