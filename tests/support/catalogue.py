"""Checking events against their published schemas. Every test deployment does so before its database is dropped."""

import json
import re
from functools import cache

from jsonschema import Draft7Validator

from app.outbox.catalogue.documents import schema
from app.outbox.catalogue.types import EVENT_TYPES

MADE_UP = "attestation.test."
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_INSTANT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")


def _closed(shape):
    """Readers must accept new members and values. We must not send any that the catalogue leaves out."""
    if not isinstance(shape, dict):
        return shape
    closed = {name: _closed(value) for name, value in shape.items()}
    if "properties" in shape:
        closed["additionalProperties"] = False
    if "x-known-values" in shape:
        closed["enum"] = shape["x-known-values"]
    if pattern := {"uuid": _UUID, "date-time": _INSTANT}.get(shape.get("format")):
        closed["pattern"] = f"^{pattern.pattern}$"
    return closed


_VALIDATORS = {(kind.name, kind.version): Draft7Validator(_closed(schema(kind))) for kind in EVENT_TYPES}


def faults_of(envelope):
    # Events that differ only in ids and times are validated once.
    text = _UUID.sub("00000000-0000-0000-0000-000000000000", json.dumps(envelope | _same_strings(envelope)))
    return _faults(_INSTANT.sub("2027-01-01T00:00:00.000Z", text))


def _same_strings(envelope):
    def blank(holder, name):
        return {name: ""} if isinstance(holder.get(name), str) else {}

    document = envelope.get("document")
    return blank(envelope, "correlationId") | (
        {"document": document | blank(document, "externalRef")} if document else {}
    )


@cache
def _faults(text):
    envelope = json.loads(text)
    kind = envelope["eventType"], envelope["eventVersion"]
    if kind not in _VALIDATORS:
        return (f"{kind[0]} version {kind[1]} is not in app/outbox/catalogue/types.py",)
    return tuple(f"{kind[0]} {each.json_path}: {each.message}" for each in _VALIDATORS[kind].iter_errors(envelope))


def check_stored_events(deployment):
    rows = deployment.sql("select payload from outbox_events where not event_type ^@ %s", MADE_UP)
    faults = {fault for row in rows for fault in faults_of(row.payload | {"streamEpoch": 1})}
    assert not faults, "Some tests emitted events that the catalogue does not describe:\n" + "\n".join(sorted(faults))
